"""Makes the hashing of the scenarios' own passwords cheap, which is otherwise most of the time of mining.

Only exploring and mutants run with this. The grader never does.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib
from typing import Any

OURS = b"Pw7-"


def cheapen() -> None:
    pbkdf2 = hashlib.pbkdf2_hmac
    scrypt = getattr(hashlib, "scrypt", None)

    def cheap_pbkdf2(hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None) -> bytes:
        return pbkdf2(hash_name, password, salt, 1 if OURS in password else iterations, dklen)

    def cheap_scrypt(password: bytes, **options: Any) -> Any:
        return scrypt and scrypt(password, **{**options, **({"n": 2} if OURS in password else {})})

    vars(hashlib).update(pbkdf2_hmac=cheap_pbkdf2, scrypt=cheap_scrypt)
    with contextlib.suppress(Exception):
        _cheapen_bcrypt(importlib.import_module("bcrypt"))


def _cheapen_bcrypt(bcrypt: Any) -> None:
    hashpw = bcrypt.hashpw

    def cheap(password: bytes, salt: bytes) -> Any:
        is_ours = isinstance(password, bytes) and OURS in password
        return salt[:6] + hashpw(password, salt[:4] + b"04" + salt[6:])[6:] if is_ours else hashpw(password, salt)

    def check(password: bytes, hashed_password: bytes) -> bool:
        return bool(cheap(password, hashed_password) == hashed_password)

    bcrypt.hashpw = cheap
    bcrypt.checkpw = check
