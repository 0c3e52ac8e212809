"""Fetches or reads a corpus, and writes its three splits as JSON Lines."""

from gpg.config import FileSettings
from gpg.data.corpora import write_corpus
from gpg.workflows import layout
from gpg.workflows.params import load_params
from stages import run_stage


def main(corpus: str) -> None:
    params = load_params()
    columns = params.columns.get(corpus, FileSettings())
    write_corpus(corpus, layout.RAW / corpus, params.source(corpus), columns, params.of(corpus).download)


if __name__ == "__main__":
    run_stage(main)
