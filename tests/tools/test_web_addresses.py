"""The rule for addresses, on strings alone. No test here looks a name up or connects."""

from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xagent_jupyter.protocol import limits
from xagent_jupyter.protocol.secrets import Masker
from xagent_jupyter.tools import ToolError
from xagent_jupyter.tools.web import addresses
from xagent_jupyter.tools.web.addresses import looks_private, parsed
from xagent_jupyter.tools.web.fetching import Leg

LOOPBACK = """
127.0.0.1 127.1 127.0.1 2130706433 0x7f000001 0X7F.1 0177.0.0.01 017700000001 127.0.0.1.
[::ffff:127.0.0.1] [::FFFF:7f00:1] [0:0:0:0:0:ffff:7f00:1]
\uff11\uff12\uff17.0.0.1 127\u30020\u30020\u30021 \u2460\u2461\u2466.0.0.1
"""
PRIVATE = """
0 0x 0.0.0.0 10.0.0.5 172.16.0.1 172.31.255.255 192.168.1.1 169.254.0.1 100.64.0.1 192.0.0.192
198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 168.63.129.16 [::] [::1] [fe80::1] [fd00::1]
[fec0::1] [ff0e::1] [::10.0.0.1] [::ffff:0:a00:1] [64:ff9b::a00:1] [64:ff9b:1::1] [2002:a00:1::]
[2001::1] [2001:db8::1] localhost LOCALHOST. a.localhost wiki wiki. nas.local db.internal
router.home.arpa \u24dbocalhost
"""
PUBLIC = """
example.com example.com. localhost.example.com 10.0.0.1.example.com a_b.example.com 8.8.8.8
172.32.0.1 134744072 [2606:4700::1] [::ffff:8.8.8.8] [64:ff9b::808:808]
"""
INVALID = r"""
example.com //example.com file:///etc/hosts ftp://example.com http:example.com http:// http:///a
http://ana:pw@example.com http://example.com@127.0.0.1 http://example.com\@127.0.0.1 http://@a.com
http://127.0.0.1\.example.com http://%31%32%37.0.0.1 http://[fe80::1%25eth0] http://[::1 http://::1
http://[1.2.3.4] http://a.com:0 http://a.com:65536 http://a.com:x http://a..com http://1.2.3.4.5
http://256.1.1.1 http://4294967296 http://08.1.1.1 http://a.1 http://1_0.0.0.1
"""


@pytest.mark.parametrize("host", LOOPBACK.split())
def test_every_spelling_of_an_address_is_shown_as_what_it_means(host):
    url = parsed(f"http://{host}:8/")
    assert (str(url), looks_private(url)) == ("http://127.0.0.1:8/", True)


@pytest.mark.parametrize("host", [*PRIVATE.split(), *PUBLIC.split()])
def test_only_a_host_on_the_public_internet_is_not_private(host):
    assert looks_private(parsed(f"https://{host}/")) == (host in PRIVATE.split())


@pytest.mark.parametrize(
    "text",
    [*INVALID.split(), "http://a.com/\r\nHost: b", "http://a b.com", "http://a.com\uff0f.b.com"],
)
def test_an_address_that_could_be_read_in_two_ways_is_refused(text):
    with pytest.raises(ToolError):
        parsed(text)


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        (" HTTPS://Example.COM:443#top ", "https://example.com/"),
        ("http://a.com?q=a b", "http://a.com/?q=a%20b"),
        ("http://a.com/é\u202e?s=a%2Fb%3d", "http://a.com/%C3%A9%E2%80%AE?s=a%2Fb%3d"),
        ("http://\u0430pple.com", "http://xn--pple-43d.com/"),
        ("http://a.com#@b.com", "http://a.com/"),
    ],
)
def test_an_address_is_shown_as_it_is_sent(text, sent):
    assert str(parsed(text)) == sent


def test_an_address_has_a_limit():
    longest = "http://a.com/".ljust(limits.URL_CHARACTERS, "a")
    assert str(parsed(longest)) == longest
    with pytest.raises(ToolError, match="at most"):
        parsed(longest + "a")


@given(st.text("01x7fa.:[]/\\@%#?- é\u3002") | st.text())
def test_what_is_shown_reads_back_as_the_same_address(text):
    try:
        url = parsed(f"http://{text}")
    except ToolError:
        return
    again = parsed(str(url))
    assert str(url).isascii()
    assert (str(again), looks_private(again)) == (str(url), looks_private(url))


@pytest.mark.parametrize(
    ("found", "asks"),
    [
        ("8.8.8.8 2606:4700::1", False),
        ("8.8.8.8 10.0.0.1", True),
        ("::ffff:10.0.0.1", True),
        ("fe80::1%2", True),
        ("9.9.9.9", True),
    ],
)
def test_a_lookup_asks_if_any_address_is_private_or_this_machines(found, asks):
    found, own = list(map(ip_address, found.split())), {ip_address("9.9.9.9")}
    assert bool(addresses.why_a_lookup_asks(parsed("http://a.com"), found, own)) == asks


@pytest.mark.parametrize(
    ("old", "location", "why"),
    [
        ("http://a.com/x/y", "../z", None),
        ("http://a.com", "HTTPS://A.com:443/", None),
        ("https://a.com", "//www.a.com", "a.com redirects to another host, www.a.com"),
        ("https://a.com", "https://0x7f.1", "a.com redirects to another host, 127.0.0.1"),
        ("https://a.com", "https://a.com:8443", "a.com redirects to another port, 8443"),
        ("https://a.com", "http://a.com", "a.com redirects to an address that is not encrypted"),
    ],
)
def test_a_redirect_asks_unless_it_stays_with_the_same_server(old, location, why):
    new = addresses.redirected(parsed(old), location)
    assert addresses.why_a_redirect_asks(parsed(old), new) == why


@pytest.mark.parametrize("location", ["file:///etc/hosts", "//ana:pw@a.com", "http://[", "data:,a"])
def test_a_redirect_is_held_to_the_same_spelling(location):
    with pytest.raises(ToolError, match="not followed"):
        addresses.redirected(parsed("http://a.com"), location)


def test_a_secret_in_an_address_asks_even_if_it_is_escaped():
    masker = Masker(["q7Zk29xPw4Lm81"])
    assert Leg(parsed("https://a.com/?k=other")).cautions(masker) == []
    assert Leg(parsed("https://a.com/?k=q7%5Ak29xPw4Lm81")).cautions(masker)
