"""Shows that the trace of a long text is under way."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

# A text of fewer parts is soon done, and the results themselves show the progress through a file of them.
MANY_PARTS = 8
QUIET_SECONDS = 2

Part = TypeVar("Part")


def progress(parts: Iterable[Part], label: str, total: int, most_of_one_text: int) -> Iterable[Part]:
    is_short = most_of_one_text < MANY_PARTS
    return tqdm(parts, label, total, unit="part", mininterval=1, delay=QUIET_SECONDS, disable=is_short)
