"""Copies the first seed's models to models/, with the search settings that they were evaluated with."""

from gpg.pipeline.publishing.export import export_corpus
from stages import run_stage


def main(corpus: str) -> None:
    export_corpus(corpus)


if __name__ == "__main__":
    run_stage(main)
