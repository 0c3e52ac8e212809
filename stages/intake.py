"""Checks params.yaml, and notes the hash of every file and folder that it names."""

from gpg.errors import terminal
from gpg.pipeline.intake import take_in
from gpg.settings.params import add_missing_sections
from gpg.settings.resolve import load_params


def main() -> None:
    params = load_params()
    add_missing_sections(params.profile)
    take_in(params)


if __name__ == "__main__":
    with terminal():
        main()
