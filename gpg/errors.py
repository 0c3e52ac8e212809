"""Faults that a user can mend, and how they reach the terminal."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Control characters but for tab and line feed, marks that reorder text, and halves of surrogate pairs.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class GpgError(Exception):
    """The message names the place, the fault and the remedy."""


class ConfigError(GpgError):
    """A bad or unknown setting."""


class DataError(GpgError):
    """A file or download that cannot be used."""


class TrainingError(GpgError):
    """A training that cannot go on."""


def first_line(error: BaseException) -> str:
    """The gist of another library's error, to quote in one of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


def visible(text: str) -> str:
    """Spells out, as Python would, the characters that act on a terminal or a page instead of showing."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


class _Visible(logging.Formatter):
    """Notices quote ids and file names, which may hold anything."""

    def format(self, record: logging.LogRecord) -> str:
        return visible(super().format(record))


def _fail(message: str) -> None:
    sys.exit(f"error: {visible(' '.join(message.splitlines()))}")


@contextmanager
def terminal() -> Iterator[None]:
    """Runs a command: notices go to standard error, and a fault ends it with one line and no traceback."""
    log = logging.getLogger("gpg")
    log.handlers = [logging.StreamHandler()]
    log.handlers[0].setFormatter(_Visible())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    except BrokenPipeError:
        sys.exit(1)
    except GpgError as error:
        _fail(str(error))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        fault = error.strerror or first_line(error)
        _fail(f"{place}{fault}. Check the path, its permissions and the free disk space.")
    except KeyboardInterrupt:
        sys.exit(130)
