"""Which addresses may be connected to. Nothing here touches the network."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Special ranges that some versions of `ipaddress` call global, and Azure's service for its own machines.
_SPECIAL = [
    ip_network(network)
    for network in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2002::/16", "3fff::/20")
]


def is_permitted(address: str, allow: Iterable[str] = ()) -> bool:
    """Whether a numeric address is public, or in one of the networks `allow`."""
    target = _unwrapped(ip_address(address))
    return _is_public(target) or any(target in ip_network(network, strict=False) for network in allow)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Some IPv6 addresses only stand for an IPv4 one."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped is not None or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    unicast = address in _GLOBAL_UNICAST if address.version == 6 else not address.is_multicast
    return unicast and address.is_global and not any(address in network for network in _SPECIAL)
