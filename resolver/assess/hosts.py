"""Recognises the hosts that are treated differently from an ordinary remote one."""

import ipaddress
import re

METADATA_HOSTS = frozenset({"169.254.169.254", "169.254.170.2", "metadata.google.internal", "fd00:ec2::254"})
# With the short, decimal and hexadecimal spellings that clients accept.
_LOOPBACK = re.compile(r"(.+\.)?localhost|127(\.\d{1,3}){1,3}|2130706433|0x7f[\da-f]{6}")


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return bool(_LOOPBACK.fullmatch(host))
    return address.is_loopback or address.is_unspecified
