"""Classification alone: nothing here opens a socket."""

import pytest

from tagmill.errors import InputError
from tagmill.fetching.addresses import is_permitted
from tagmill.settings import load_settings

NOT_PUBLIC_V4 = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.127.255.255 127.0.0.1 127.255.255.254 168.63.129.16 169.254.0.1
    172.16.0.1 172.31.255.255 192.0.0.192 192.0.2.1 192.88.99.1 192.168.1.1 198.18.0.1 198.51.100.1
    203.0.113.1 224.0.0.1 239.255.255.250 240.0.0.1 255.255.255.255
"""
NOT_PUBLIC_V6 = """
    :: ::1 ::10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b:1::1 100::1 2001::1 2001:db8::1 2002:a00:1::1 3fff::1 5f00::1
    fc00::1 fd12::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1 ff0e::1
"""


@pytest.mark.parametrize("address", (NOT_PUBLIC_V4 + NOT_PUBLIC_V6).split())
def test_an_address_that_is_not_public_is_refused(address):
    assert not is_permitted(address)


@pytest.mark.parametrize("prefix", ["::ffff:", "64:ff9b::"])
def test_an_ipv4_address_inside_an_ipv6_one_is_judged_as_itself(prefix):
    assert not any(is_permitted(prefix + address) for address in NOT_PUBLIC_V4.split())
    assert is_permitted(f"{prefix}11.0.0.1")


@pytest.mark.parametrize("address", ["9.255.255.255", "11.0.0.0", "100.128.0.0", "172.32.0.0", "2600::1"])
def test_a_public_address_is_permitted(address):
    assert is_permitted(address)


def test_allowing_a_network_opens_no_other():
    allow = ["10.2.0.0/16", "::1"]
    assert all(is_permitted(address, allow) for address in ("10.2.9.9", "::ffff:10.2.0.1", "::1"))
    assert not any(is_permitted(address, allow) for address in ("10.3.0.1", "127.0.0.1", "0.0.0.1"))


def test_a_mistyped_network_is_refused_with_the_settings():
    with pytest.raises(InputError, match="intranet"):
        load_settings(changes={"fetch.allow": ["intranet"]})
