"""Writes each model's summaries of the validation and test sources, and of any further test sets."""

from gpg.pipeline.scoring.decode import decode_corpus
from stages import run_stage


def main(corpus: str) -> None:
    decode_corpus(corpus)


if __name__ == "__main__":
    run_stage(main)
