"""Brings MLflow's runs and registry up to date with the pipeline's outputs."""

from gpg.pipeline.publishing.register import register_all
from stages import run_stage


def main() -> None:
    register_all()


if __name__ == "__main__":
    run_stage(main)
