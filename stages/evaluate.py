"""Scores one model's summaries, and its likelihood of the references."""

from gpg.config import Variant
from gpg.workflows import layout
from gpg.workflows.evaluate import evaluate_run
from gpg.workflows.params import load_params
from gpg.workflows.plan import main_run
from stages import run_stage


def main(corpus: str, variant: Variant, seed: int) -> None:
    params = load_params()
    run = main_run(params, corpus, variant, seed)
    evaluate_run(run, layout.SUMMARIES / run.name, params.compute.device).save(
        layout.evaluation_file(run.name)
    )


if __name__ == "__main__":
    run_stage(main)
