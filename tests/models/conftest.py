import pytest
from support.asking import Conversation

from xagent_jupyter.models import failures


@pytest.fixture
def talk(monkeypatch):
    monkeypatch.setattr(failures, "FIRST_WAIT", 0.001)
    conversation = Conversation()
    yield conversation
    conversation.close()
