"""Progress on long work: a passing bar on a terminal, and a line every half minute in a log."""

import logging
import sys
from typing import Any

from tqdm import tqdm

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30


class _Lines(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:  # tqdm gives an empty one to clear its bar.
            log.info("%s", self)


def progress_bar(label: str, unit: str, **options: Any) -> tqdm:
    """`options` are tqdm's, such as `total` or `iterable`."""
    if sys.stderr.isatty():
        return tqdm(desc=label, unit=unit, leave=False, delay=1, mininterval=1, **options)
    pauses = dict.fromkeys(("delay", "mininterval", "maxinterval"), SECONDS_BETWEEN_LINES)
    return _Lines(desc=label, unit=unit, leave=False, ncols=0, **pauses, **options)
