"""One script per stage of dvc.yaml: read params, call gpg, write outputs."""

import os
from collections.abc import Callable

import typer

from gpg.errors import terminal

# PyTorch then asks Linux for huge pages, which spares most of the page faults of large tensors.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def run_stage(main: Callable[..., None]) -> None:
    """Takes `main`'s arguments from the command line, and turns a fault into one line."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    with terminal():
        app()
