"""Reads a web address, and says whether it is private. Nothing here looks up or connects."""

import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import quote, urljoin

from yarl import URL

from ...protocol import limits
from ..api import ToolError

Address = IPv4Address | IPv6Address

_PARTS = re.compile(r"(?is)(?P<scheme>https?)://(?P<authority>[^/?#]*)(?P<rest>[^#]*).*")
_AUTHORITY = re.compile(r"(?P<host>\[[0-9a-fA-F:.]+\]|[^\s:\[\]\\%]+)(?::(?P<port>[0-9]{0,5}))?")
_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")
_NUMBER = re.compile(r"0x[0-9a-f]*|[0-9]+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_UNESCAPED = "%/?:@!$&'()*+,;=[]"
_PORTS = {"http": 80, "https": 443}

# A name with one of these endings is not on the public internet.
_LOCAL_ENDINGS = {
    *("localhost", "localdomain", "local", "internal", "intranet", "private"),
    *("arpa", "home", "lan", "corp", "svc", "test"),
}
_PUBLIC_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some versions of Python call these global. The last is Azure's service for its own machines.
_ALSO_PRIVATE = [ip_network(n) for n in ("192.0.0.0/24", "3fff::/20", "168.63.129.16/32")]


def parsed(text: str) -> URL:
    """The address in the one spelling that is judged, shown and sent."""
    text = text.strip()
    parts = _PARTS.fullmatch(text)
    if not parts or _CONTROL.search(text):
        raise ToolError("An address must start with http:// or https://, and be on one line.")
    if "@" in parts["authority"]:
        raise ToolError("fetch_url sends no user name or password, so an address cannot hold one.")
    try:
        scheme = parts["scheme"].lower()
        authority = _authority(parts["authority"], _PORTS[scheme])
        # Escapes stay as they were written, since a signature in a query can depend on them.
        rest = quote(parts["rest"].removeprefix("/"), _UNESCAPED, errors="surrogateescape")
        url = URL(f"{scheme}://{authority}/{rest}", encoded=True)
    except ValueError:
        raise ToolError("The address is not valid. Check its host and its port.") from None
    if len(str(url)) > limits.URL_CHARACTERS:
        raise ToolError(f"An address can have at most {limits.URL_CHARACTERS:,} characters.")
    return url


def redirected(url: URL, location: str) -> URL:
    """Where a redirect from `url` leads."""
    try:
        return parsed(urljoin(str(url), location))
    except (ToolError, ValueError) as error:
        why = error if isinstance(error, ToolError) else "The address is not valid."
        raise ToolError(f"{url.raw_host} gave a redirect that was not followed. {why}") from None


def _authority(text: str, default_port: int) -> str:
    parts = _AUTHORITY.fullmatch(text)
    if not parts or not 0 < (port := int(parts["port"] or default_port)) < 2**16:
        raise ValueError(text)
    return _host(parts["host"]) + ("" if port == default_port else f":{port}")


def _host(text: str) -> str:
    if text.startswith("["):
        address = IPv6Address(text[1:-1])
        return str(address.ipv4_mapped or f"[{address}]")
    # This gives a name in ASCII, so that a letter of another alphabet cannot pass for a Latin one.
    name = (URL.build(scheme="http", host=text).raw_host or "").lower()
    if len(name) > 254 or not _NAME.fullmatch(name):
        raise ValueError(text)
    labels = name.removesuffix(".").split(".")
    return str(_ipv4(labels)) if _NUMBER.fullmatch(labels[-1]) else name


def _ipv4(labels: list[str]) -> IPv4Address:
    """Read the forms that a resolver takes for an address, such as 127.1, 0x7f.1 or 2130706433."""
    *first, last = map(_number, labels)
    if len(first) > 3 or last >= 256 ** (4 - len(first)):
        raise ValueError(labels)
    return IPv4Address(bytes(first) + last.to_bytes(4 - len(first)))


def _number(label: str) -> int:
    if not _NUMBER.fullmatch(label):
        raise ValueError(label)
    if label.startswith("0x"):
        return int(label[2:] or "0", 16)
    return int(label, 8 if label.startswith("0") else 10)


def literal(url: URL) -> Address | None:
    """The host as an IP address, if it is not a name."""
    with suppress(ValueError):
        return ip_address(url.raw_host or "")
    return None


def is_private(address: Address) -> bool:
    """Whether an IP address is anything but that of one machine on the public internet."""
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_private(IPv4Address(address.packed[-4:]))
        if address.ipv4_mapped:
            return is_private(address.ipv4_mapped)
        if address not in _PUBLIC_IPV6 or address.sixtofour or address.teredo:
            return True
    special = address.is_multicast or any(address in network for network in _ALSO_PRIVATE)
    return special or not address.is_global


def looks_private(url: URL) -> bool:
    """Whether the host is private or local by its spelling alone."""
    if address := literal(url):
        return is_private(address)
    *first, ending = (url.raw_host or "").removesuffix(".").split(".")
    return not first or ending in _LOCAL_ENDINGS


def why_a_lookup_asks(url: URL, found: list[Address], own: set[Address]) -> str | None:
    """The reason, for the card. One private address is enough, since any of them may be used."""
    if private := [str(address) for address in found if is_private(address) or address in own]:
        return f"{url.raw_host} leads to a private or local address, {', '.join(private)}"
    return None


def why_a_redirect_asks(old: URL, new: URL) -> str | None:
    """The reason, for the card. There is none if the redirect stays with the same server."""
    if old.raw_host != new.raw_host:
        return f"{old.raw_host} redirects to another host, {new.raw_host}"
    if (old.scheme, new.scheme) == ("https", "http"):
        return f"{old.raw_host} redirects to an address that is not encrypted"
    is_upgrade = (old.port, new.port, new.scheme) == (80, 443, "https")
    if old.port != new.port and not is_upgrade:
        return f"{old.raw_host} redirects to another port, {new.port}"
    return None
