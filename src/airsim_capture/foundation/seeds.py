"""Seeds that follow from what a thing is, never from when it is made."""

from hashlib import blake2b


def stable_seed(*parts: object) -> int:
    """The same 63-bit number for the same parts, in any process on any machine."""
    digest = blake2b("\0".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1
