"""Copies a model's first seed to models/, with the search settings that it is evaluated with."""

from gpg.pipeline.plan import Plan
from gpg.pipeline.publishing.export import export_model
from stages import run_stage


def main(corpus: str, variant: str) -> None:
    export_model(Plan(corpus), variant)


if __name__ == "__main__":
    run_stage(main)
