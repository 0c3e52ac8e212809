"""Caches the nearest source positions of every training target token, for every k up to align.max_k."""

from gpg.pipeline.plan import Plan
from gpg.pipeline.training.align import align_corpus
from stages import run_stage


def main(corpus: str) -> None:
    align_corpus(Plan(corpus))


if __name__ == "__main__":
    run_stage(main)
