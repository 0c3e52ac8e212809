"""Trains `gpg` with one change, then decodes and scores it as a main run is."""

from gpg.workflows import layout
from gpg.workflows.evaluate import decode_run, evaluate_run
from gpg.workflows.params import Ablation, load_params
from gpg.workflows.plan import ablation_run, ablation_runs
from gpg.workflows.train import obtain
from stages import run_stage


def main(corpus: str, ablation: Ablation) -> None:
    params = load_params()
    run, device = ablation_run(params, corpus, ablation), params.compute.device
    obtain(run, ablation_runs(params, corpus), params.compute)
    decode_run(run, params.of(corpus).decode, device)
    evaluation = evaluate_run(run, layout.SUMMARIES / run.name, device)
    evaluation.model_copy(update={"ablation": ablation}).save(layout.evaluation_file(run.name))


if __name__ == "__main__":
    run_stage(main)
