"""Trains `gpg` at one value of k_sweep, and measures its perplexity."""

from gpg.workflows import layout
from gpg.workflows.evaluate import evaluate_run
from gpg.workflows.params import load_params
from gpg.workflows.plan import sweep_run, sweep_runs
from gpg.workflows.train import obtain
from stages import run_stage


def main(corpus: str, k: int) -> None:
    params = load_params()
    run = sweep_run(params, corpus, k)
    obtain(run, sweep_runs(params, corpus), params.compute)
    evaluate_run(run, None, params.compute.device).save(layout.evaluation_file(run.name))


if __name__ == "__main__":
    run_stage(main)
