"""Fetches or reads a corpus, and writes its three splits as JSON Lines."""

from gpg.corpora.raw import write_corpus
from gpg.files import located
from gpg.pipeline import paths, records
from stages import run_stage


def main(corpus: str) -> None:
    source = records.load(paths.source_file(corpus), records.Source)
    path = source.file.name and located(source.file.name)
    write_corpus(corpus, paths.RAW / corpus, path, source.columns, source.limits)


if __name__ == "__main__":
    run_stage(main)
