"""Which split a row belongs to, where a corpus brings none of its own."""

import hashlib


def split_of(key: str, validation: float = 0.1, test: float = 0.1) -> str:
    """Depends on the key alone, so a row keeps its split as rows are added, and equal keys stay together."""
    digest = hashlib.blake2b(" ".join(key.casefold().split()).encode(), digest_size=8).digest()
    position = int.from_bytes(digest) / 2**64
    if position < test:
        return "test"
    return "validation" if position >= 1 - validation else "train"
