"""A corpus that has been found but not yet read."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gpg.data.pairs import Pair


class Split(NamedTuple):
    pairs: Iterable[Pair]
    size: int | None = None  # Given where it is known without reading the pairs, which makes a cap quick.


class Corpus(NamedTuple):
    splits: Mapping[str, Split]
    skipped: Mapping[str, int] = {}  # Rows by reason. Complete once the pairs have been read.
