"""Measures where the first seed's words come from: alignment, edits, and the dial. Picks the examples."""

from gpg.pipeline.plan import Plan
from gpg.pipeline.scoring.analyse import analyse_corpus
from stages import run_stage


def main(corpus: str) -> None:
    analyse_corpus(Plan(corpus))


if __name__ == "__main__":
    run_stage(main)
