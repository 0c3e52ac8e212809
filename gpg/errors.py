"""Faults that a user can mend, and how they reach the terminal."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager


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


@contextmanager
def terminal() -> Iterator[None]:
    """Runs a command: notices go to standard error, and a fault ends it with one line and no traceback."""
    log = logging.getLogger("gpg")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    except BrokenPipeError:
        sys.exit(1)
    except GpgError as error:
        sys.exit(f"error: {' '.join(str(error).splitlines())}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        fault = error.strerror or first_line(error)
        sys.exit(f"error: {place}{fault}. Check the path, its permissions and the free disk space.")
    except KeyboardInterrupt:
        sys.exit(130)
