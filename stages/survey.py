"""Chooses the values that `auto` would stand for on this corpus."""

from gpg.files import read_json, write_json
from gpg.pipeline import paths
from gpg.text.pairs import split_file
from gpg.training.prepare.survey import survey
from stages import run_stage


def main(corpus: str) -> None:
    raw = paths.RAW / corpus
    pairs = read_json(raw / "corpus.json")["written"]["train"]
    write_json(paths.survey_file(corpus), survey(split_file(raw, "train"), pairs))


if __name__ == "__main__":
    run_stage(main)
