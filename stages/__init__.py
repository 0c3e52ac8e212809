"""One script per stage of dvc.yaml: read its settings, call gpg, write outputs."""

from collections.abc import Callable
from functools import wraps

from gpg.commands import App
from gpg.errors import terminal
from gpg.pipeline.results.code import changed_meanwhile, code_at_start, refuse_edits
from gpg.settings.params import FILE, read_params
from gpg.startup import tune_process

tune_process()
code_at_start()


def run_stage(main: Callable[..., None]) -> None:
    """Takes `main`'s arguments from the command line, and turns a fault into one line."""

    @wraps(main)
    def on_steady_inputs(**arguments: object) -> None:
        params = read_params()
        main(**arguments)
        # DVC reads a stage's params when it ends, and would take these outputs for those of the new values.
        if read_params() != params:
            raise changed_meanwhile(FILE)
        refuse_edits()

    app = App()
    app.command()(on_steady_inputs)
    with terminal():
        app()
