"""Writes one model's summaries of the validation and test sources."""

from gpg.config import Variant
from gpg.workflows.evaluate import decode_run
from gpg.workflows.params import load_params
from gpg.workflows.plan import main_run
from stages import run_stage


def main(corpus: str, variant: Variant, seed: int) -> None:
    params = load_params()
    decode_run(main_run(params, corpus, variant, seed), params.of(corpus).decode, params.compute.device)


if __name__ == "__main__":
    run_stage(main)
