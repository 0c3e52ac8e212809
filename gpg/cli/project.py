"""Commands that set up, measure and look after a pipeline."""

import json
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from gpg.cli.options import Device
from gpg.errors import ConfigError


def bench(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    model: Annotated[
        list[str] | None, typer.Option(help="Time this trained model instead. Repeat it to compare.")
    ] = None,
    file: Annotated[
        str | None, typer.Option(help="The texts for --model. Default: its corpus's validation texts.")
    ] = None,
    device: Device = "auto",
) -> None:
    """Time training and decoding against the plain equations, at the paper's sizes. Takes minutes."""
    from gpg.evaluation.speed.suite import as_table, run_benchmark
    from gpg.evaluation.speed.trained import time_models
    from gpg.loading import open_model

    if model:
        result = time_models({name: open_model(name, device) for name in model}, _bench_texts(model[0], file))
    elif file:
        raise ConfigError("--file: it gives the texts for a trained model. Add --model.")
    else:
        result = run_benchmark(device)
    print(json.dumps(result) if as_json else as_table(result))


def _bench_texts(model: str, file: str | None) -> list[str]:
    """For a model that is not in models/<corpus>/ of this checkout, the default is the news corpus."""
    from gpg.cli.wrapping import news_pairs
    from gpg.corpora.readers import read_documents
    from gpg.evaluation.speed.trained import MOST_TEXTS
    from gpg.pipeline import paths
    from gpg.training.prepare.prepared import Prepared

    if file:
        return list(islice(filter(str.strip, read_documents(file)), MOST_TEXTS))
    prepared = paths.PREPARED / Path(model).resolve().parent.name
    if prepared.is_dir():
        return [pair.source for pair in islice(Prepared.open(prepared).text("validation"), MOST_TEXTS)]
    return [pair.source for pair in news_pairs("bench", "--file FILE with some texts")[-MOST_TEXTS:]]


def init(folder: Path) -> None:
    """Write a ready pipeline into an empty folder, with git and DVC set up."""
    from gpg.pipeline.project import init_project

    init_project(folder)


def upgrade() -> None:
    """Keep the models that release 7b433ac trained in this checkout. Run it before `dvc repro`."""
    from gpg.pipeline.results.releases import upgrade_checkout

    upgrade_checkout()


def preflight(changes: list[str], allow_cpu: bool = False) -> None:
    """For `make paper`: check the GPU, the disk and the downloads, and estimate the time."""
    from gpg.settings.resolve import load_params
    from tools.preflight import preflight

    print("\n".join(preflight(load_params(changes), allow_cpu)))


def record(name: str, report: Path | None = None) -> None:
    """For `make record`: keep a report as reports/studies/NAME."""
    from tools.studies import record

    record(name, report)


def claims() -> None:
    """For `make claims`: write the table in docs/claims.md again."""
    from tools.studies import claims

    claims()


def runs_address() -> None:
    """For `make ui`: print the address of each experiment's runs."""
    from gpg.files import checkout
    from gpg.tracking.runs import tracking

    with tracking(checkout()) as tracker:
        for name, page in tracker.runs_pages().items():
            print(f"The runs of {name}: http://127.0.0.1:5000/{page}")
