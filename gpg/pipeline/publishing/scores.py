"""How a run ends: its table of scores, and where to look next."""

import csv
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from gpg.evaluation.study import LABELS
from gpg.pipeline import paths
from gpg.pipeline.plan import headline_model
from gpg.settings.params import Params
from gpg.tracking.runs import LOCAL_UI

SHOWN = ("rouge1", "rouge2", "rougeL", "ppl_word", "point_copied", "point_edited")


def show_scores(params: Params, runs_pages: Sequence[str]) -> None:
    report, console = paths.REPORTS / params.profile, Console(stderr=True, highlight=False, markup=False)
    with (report / "summary.csv").open(encoding="utf-8", newline="") as file:
        means = {(row["corpus"], row["variant"], row["metric"]): row["mean"] for row in csv.DictReader(file)}
    for corpus in params.corpora:
        columns = (Column(LABELS[metric], justify="right") for metric in SHOWN)
        table = Table(f"{corpus}, test", *columns, box=box.SIMPLE_HEAD, collapse_padding=True)
        for system in dict.fromkeys(system for _, system, _ in means):
            figures = [means.get((corpus, system, metric)) for metric in SHOWN]
            if any(figures):
                table.add_row(system, *(f"{float(figure):.1f}" if figure else "" for figure in figures))
        console.print(table)
    model = paths.MODELS / params.corpora[0] / headline_model(params)
    console.print(f"Intervals, tests and plots: {report / 'index.html'}", soft_wrap=True)
    for page in runs_pages:
        start = "mlflow ui, then " if page.startswith(LOCAL_UI) else ""
        console.print(f"Runs and models:            {start}{page}", soft_wrap=True)
    console.print(f"Try a model:                gpgsum explain --model {model} FILE", soft_wrap=True)
