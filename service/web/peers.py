"""Whether a loopback connection comes from the user who runs the server, and not from a proxy."""

import os
import socket
import struct
import sys
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from pathlib import Path

Address = tuple[str, int]

# Run by the same user, these may add no sign of their own to a request.
_PROXIES = frozenset(
    {"nginx", "caddy", "haproxy", "traefik", "envoy", "apache2", "httpd", "lighttpd", "socat",
     "docker-proxy", "rootlessport", "cloudflared", "ngrok", "stunnel", "stunnel4"}
)  # fmt: skip
# From linux/sock_diag.h and linux/inet_diag.h.
_NETLINK_SOCK_DIAG, _BY_FAMILY, _REQUEST, _NO_COOKIE = 4, 20, 1, 0xFFFFFFFF
_UID_AND_INODE = struct.Struct("=80xII")


def is_own(client: Address, server: Address) -> bool:
    """No, wherever the system cannot say."""
    with suppress(OSError, struct.error):
        if sys.platform != "linux":
            return is_own_by_process(client, server)
        uid, inode = _owner(client, server)
        # A socket that is already closed has no inode, and seems to be root's.
        return bool(inode) and uid == os.geteuid() and not _is_a_proxy_s(inode)
    return False


def _owner(client: Address, server: Address) -> tuple[int, int]:
    """One lookup in the kernel, where /proc/net/tcp would list every socket."""
    hosts = [ip_address(host) for host, _ in (client, server)]
    hosts = [(isinstance(x, IPv6Address) and x.ipv4_mapped) or x for x in hosts]
    family = socket.AF_INET if hosts[0].version == 4 else socket.AF_INET6
    query = struct.pack("=BBBxI", family, socket.IPPROTO_TCP, 0, 0xFFFFFFFF)
    query += struct.pack("!HH16s16s", client[1], server[1], *(host.packed for host in hosts))
    query += struct.pack("=III", 0, _NO_COOKIE, _NO_COOKIE)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(struct.pack("=IHHII", 16 + len(query), _BY_FAMILY, _REQUEST, 0, 0) + query)
        answer = kernel.recv(4096, socket.MSG_DONTWAIT)
    if struct.unpack_from("=4xH", answer) != (_BY_FAMILY,):
        raise OSError("the kernel knows no such socket")
    uid, inode = _UID_AND_INODE.unpack_from(answer)
    return uid, inode


def _is_a_proxy_s(inode: int) -> bool:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            name = (process / "comm").read_bytes().strip().decode(errors="replace")
            for descriptor in (process / "fd").iterdir() if name in _PROXIES else ():
                with suppress(OSError):
                    if str(descriptor.readlink()) == f"socket:[{inode}]":
                        return True
    return False


def is_own_by_process(client: Address, server: Address) -> bool:
    """Slower, but it works on every system."""
    import psutil

    # The caller is most likely a process that has just started.
    for pid in sorted(psutil.pids(), reverse=True):
        with suppress(psutil.Error):
            if (process := psutil.Process(pid)).uids().effective == os.geteuid():
                ends = ((tuple(x.laddr), tuple(x.raddr)) for x in process.net_connections("tcp"))
                if (client, server) in ends:
                    return process.name() not in _PROXIES
    return False
