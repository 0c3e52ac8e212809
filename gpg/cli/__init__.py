"""The `gpgsum` command. Each subcommand imports what it needs, so that --help answers at once."""

import sys

import typer

from gpg.cli import checking, models, project, texts, wrapping
from gpg.commands import App
from gpg.errors import ConfigError, terminal
from gpg.startup import quick_exit, tune_process

app = App(
    help="Summaries in which a word is copied, edited from a source word, or generated.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

app.command()(models.summarize)
app.command()(models.explain)
app.command()(models.trace)
app.command()(checking.check)
app.command()(models.align)
app.command()(wrapping.wrap)
app.command()(wrapping.register)
app.command()(texts.corpus)
app.command()(texts.score)
app.command()(project.bench)
app.command()(project.init)
app.command()(project.upgrade)


def main() -> None:
    tune_process()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    with terminal(), quick_exit():
        try:
            if status := app(standalone_mode=False):
                sys.exit(status)
        except typer.TyperException as error:
            if len(sys.argv) == 1:
                sys.exit(error.format_message())
            raise ConfigError(f"{error.format_message()} See gpgsum --help.") from None
