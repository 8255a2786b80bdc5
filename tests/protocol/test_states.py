from typing import get_args

import pytest

from xagent_jupyter.protocol import states


def test_there_are_six_states_and_each_outcome_belongs_to_one():
    assert set(states.TABLE) == set(get_args(states.State))
    assert states.ENDS_IN == {
        "completed": "completed",
        "incomplete": "failed",
        "failed": "failed",
        "stopped": "paused",
    }


@pytest.mark.parametrize(
    "change",
    [
        ("completed", "running", None, None),
        ("paused", "completed", "completed", None),
        ("running", "completed", None, None),
        ("running", "running", "stopped", None),
        ("running", "completed", "completed", "pausing"),
    ],
)
def test_a_change_outside_the_table_raises(change):
    with pytest.raises(states.IllegalChange):
        states.check(*change)
