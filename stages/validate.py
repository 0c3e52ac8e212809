"""Checks a corpus with Great Expectations before anything is trained on it."""

from gpg.validation.checks import validate_corpus
from gpg.workflows import layout
from gpg.workflows.params import load_params
from stages import run_stage


def main(corpus: str) -> None:
    validate_corpus(layout.RAW / corpus, layout.CHECKS / corpus, load_params().of(corpus).prepare)


if __name__ == "__main__":
    run_stage(main)
