"""Caches the nearest source positions of every training target token, for every k up to align.max_k."""

from gpg.align.cache import build_alignment
from gpg.data.prepare import Prepared
from gpg.model.device import choose_device
from gpg.workflows import layout
from gpg.workflows.params import load_params
from stages import run_stage


def main(corpus: str) -> None:
    params = load_params()
    build_alignment(
        Prepared.open(layout.PREPARED / corpus),
        layout.ALIGNMENT / corpus,
        params.of(corpus).align,
        params.align.max_k,
        layout.ELMO,
        layout.store() / "shards",
        choose_device(params.compute.device),
    )


if __name__ == "__main__":
    run_stage(main)
