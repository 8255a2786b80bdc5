"""The places in a kernel's objects and code where a secret is known only by a name."""

from collections import namedtuple
from configparser import ConfigParser
from dataclasses import dataclass
from functools import wraps

import pytest

from xagent_jupyter.kernel.secrets import objects
from xagent_jupyter.kernel.secrets.code import Code
from xagent_jupyter.kernel.secrets.finder import Finder

SECRET = "Zq7-made-up"


@dataclass(slots=True)
class Slotted:
    password: str


class Client:
    def __init__(self, host, api_key):
        self.__api_key = api_key

    def sign_in(self, password, user): ...

    @classmethod
    def of(cls, user, passphrase): ...


@wraps(Client.sign_in)
def decorated(*arguments): ...


def parsed():
    parser = ConfigParser()
    parser.read_dict({"db": {"password": SECRET}})
    return parser


@pytest.mark.parametrize(
    "value",
    [
        Slotted(SECRET),
        Client("db", SECRET),
        namedtuple("Login", "user pwd")("ana", SECRET),
        {"servers": [{"name": "db", "secret": SECRET.encode()}]},
        {"auth": ("ana", SECRET)},
        {"headers": {"Authorization": f"Bearer {SECRET}"}},
        [f"mysql://ana:{SECRET}@db"],
        parsed(),
    ],
    ids=range(8),
)
def test_a_secret_is_found_inside_an_object(value):
    finder = Finder()
    finder.look_into([("large", [[str(n)] * 30 for n in range(30)]), ("it", value)])
    assert finder.masker.known.of("kernel") == [SECRET]


def test_the_search_of_an_endless_object_is_bounded():
    level = {}
    for _ in range(8):
        level = {str(n): dict(level, text="word") for n in range(150)}
    assert len(list(objects.strings([("it", level)]))) < objects.OBJECTS


@pytest.mark.parametrize(
    "source",
    [
        "Client('db', {secret})",
        "client.sign_in({secret}, 'ana')",
        "Client.of('ana', {secret})",
        "decorated(client, {secret}, 'ana')",
        "%%time\nClient('é', None or {secret})",
        "unknown(password=held)",
        "held = getpass.getpass().strip()",
    ],
)
def test_a_secret_is_found_by_the_parameter_that_it_is_given_to(source):
    namespace = globals() | {"client": Client("db", ""), "held": SECRET}
    code = Code(source.format(secret=repr(SECRET)), namespace)
    assert (code.secrets, code.masked()) == ([SECRET], source.format(secret="'[masked secret]'"))
