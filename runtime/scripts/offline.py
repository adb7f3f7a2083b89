"""Takes the network from the grader, for harnesses that grade in a container that has one."""

from __future__ import annotations

import ctypes
import fcntl
import os
import socket
import struct
from pathlib import Path

_CLONE_NEWUTS = 0x04000000
_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def enter_private_network() -> bool:
    """Leaves this process and its children only a loopback. False if the container may make no namespaces."""
    if not _unshare_with_same_users(_CLONE_NEWNET | _CLONE_NEWUTS):
        return False
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    # The container's own name leads to an address that is gone.
    socket.sethostname("localhost")
    return True


def forget_name_servers() -> None:
    """All that a container without privileges can do: an address that is written out still answers."""
    Path("/etc/resolv.conf").write_text("nameserver 127.0.0.1\n")


def _unshare_with_same_users(flags: int) -> bool:
    """A user namespace gives the right to start the loopback. Only a process outside it can map all users into it."""
    own_id = os.getpid()
    waiting, go_on = os.pipe()
    mapper = os.fork()
    if mapper == 0:
        os.close(go_on)
        if os.read(waiting, 1):
            _map_users(own_id)
        os._exit(0)

    is_unshared = bool(ctypes.CDLL(None).unshare(_CLONE_NEWUSER | flags) == 0)
    if is_unshared:
        os.write(go_on, b".")
    os.close(go_on)
    os.close(waiting)
    if os.waitpid(mapper, 0)[1] != 0:
        raise OSError("the grader's users cannot be mapped into a namespace")
    return is_unshared


def _map_users(process: int) -> None:
    try:
        for name in ("uid_map", "gid_map"):
            ranges = [line.split() for line in Path("/proc/self", name).read_text().splitlines()]
            same_ids = "".join(f"{first} {first} {length}\n" for first, _, length in ranges)
            Path(f"/proc/{process}", name).write_text(same_ids)
    except OSError:
        os._exit(1)
