"""Scores one model's summaries, and its likelihood of the references."""

from gpg.config import Variant
from gpg.files import unused_file
from gpg.workflows import layout
from gpg.workflows.evaluate import evaluate_run
from gpg.workflows.params import load_params
from gpg.workflows.plan import NOT_ASKED_FOR, main_run
from stages import run_stage


def main(corpus: str, variant: Variant, seed: int) -> None:
    params = load_params()
    run = main_run(params, corpus, variant, seed)
    out = layout.evaluation_file(run.name)
    if not params.trains(variant, seed):
        return unused_file(out, NOT_ASKED_FOR)
    return evaluate_run(run, layout.SUMMARIES / run.name, params.compute.device).save(out)


if __name__ == "__main__":
    run_stage(main)
