"""Which addresses outbound traffic may reach."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Anycast services and relays, which Python counts as global, though the nearest may be local.
_SPECIAL = [ip_network(block) for block in ("192.0.0.0/24", "192.88.99.0/24")]


def parse_networks(listed: str) -> list[Network]:
    return [ip_network(part.strip(), strict=False) for part in listed.split(",") if part.strip()]


def may_dial(address: Address, allowed: Sequence[Network]) -> bool:
    target = _carried(address)
    if any(address in network or target in network for network in allowed):
        return True
    if target.version == 6 and target not in _GLOBAL_UNICAST:
        return False
    return target.is_global and not target.is_multicast and not any(target in s for s in _SPECIAL)


def _carried(address: Address) -> Address:
    """An IPv6 address may only be a wrapping for an IPv4 one."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
