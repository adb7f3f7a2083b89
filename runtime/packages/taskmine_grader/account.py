"""The user as whom untrusted code runs in a container, and the limit on its processes."""

from __future__ import annotations

import functools
import pwd
import secrets
from pathlib import Path

NOBODY = 65534
# Below 65536, which is all that an engine with remapped users has.
SPARE_USERS = range(20_000, 60_000)
PASSWD = Path("/etc/passwd")
CONTAINER_LIMITS = ("/sys/fs/cgroup/pids.max", "/sys/fs/cgroup/pids/pids.max")


@functools.lru_cache(maxsize=None)
def user() -> int:
    """Linux counts a user's processes across all containers, so each grading gets a `nobody` of its own."""
    taken = {entry.pw_uid for entry in pwd.getpwall()}
    own = secrets.choice([number for number in SPARE_USERS if number not in taken])
    try:
        # PostgreSQL and many libraries refuse a user who is not listed. The first entry of a name counts.
        entry = f"nobody:x:{own}:{NOBODY}:nobody:/nonexistent:/usr/sbin/nologin\n"
        PASSWD.write_bytes(entry.encode() + PASSWD.read_bytes())
    except OSError:
        return NOBODY
    return own


def needs_process_limit() -> bool:
    """A limit on the common `nobody` would count other gradings' processes, so the container's own is preferred."""
    limits = [path.read_text().strip() for path in map(Path, CONTAINER_LIMITS) if path.is_file()]
    return user() != NOBODY or not any(limit.isdecimal() for limit in limits)
