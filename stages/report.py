"""Writes the tables, the plots and the page, and the few figures that `dvc exp show` lists."""

from gpg.pipeline.publishing.report import report_all
from stages import run_stage


def main() -> None:
    report_all()


if __name__ == "__main__":
    run_stage(main)
