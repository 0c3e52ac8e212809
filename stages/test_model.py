"""Summarizes a further test set with one model, and scores the summaries."""

from gpg.config import Variant
from gpg.files import unused_file
from gpg.workflows import layout
from gpg.workflows.evaluate import evaluate_on_test_set
from gpg.workflows.params import load_params
from gpg.workflows.plan import NOT_ASKED_FOR, main_run
from stages import run_stage


def main(test_set: str, corpus: str, variant: Variant, seed: int) -> None:
    params = load_params()
    run = main_run(params, corpus, variant, seed)
    name = layout.on_test_set(run.name, test_set)
    summaries, out = layout.SUMMARIES / f"{name}.jsonl", layout.evaluation_file(name)
    if params.trains(variant, seed):
        decode, device = params.of(corpus).decode, params.compute.device
        evaluate_on_test_set(run, test_set, decode, device, summaries).save(out)
    else:
        unused_file(summaries, NOT_ASKED_FOR)
        unused_file(out, NOT_ASKED_FOR)


if __name__ == "__main__":
    run_stage(main)
