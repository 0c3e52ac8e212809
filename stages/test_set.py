"""Reads a further test set, in any corpus format, and writes it as JSON Lines."""

from gpg.config import FileSettings
from gpg.data.further_tests import read_test_set
from gpg.data.pairs import write_pairs
from gpg.files import new_file
from gpg.workflows import layout
from gpg.workflows.params import load_params
from stages import run_stage


def main(name: str) -> None:
    params = load_params()
    pairs = read_test_set(params.test_set(name), params.columns.get(name, FileSettings()))
    with new_file(layout.test_set_file(name)) as out:
        write_pairs(out, pairs)


if __name__ == "__main__":
    run_stage(main)
