"""Summarizes a further test set with one model, and scores the summaries."""

from gpg.config import Variant
from gpg.workflows import layout
from gpg.workflows.evaluate import evaluate_on_test_set
from gpg.workflows.params import load_params
from gpg.workflows.plan import main_run
from stages import run_stage


def main(test_set: str, corpus: str, variant: Variant, seed: int) -> None:
    params = load_params()
    run = main_run(params, corpus, variant, seed)
    evaluation = evaluate_on_test_set(run, test_set, params.of(corpus).decode, params.compute.device)
    evaluation.save(layout.evaluation_file(layout.on_test_set(run.name, test_set)))


if __name__ == "__main__":
    run_stage(main)
