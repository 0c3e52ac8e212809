"""Decodes every model, and scores its summaries, its likelihood of the references, and the lead baseline."""

from gpg.pipeline.plan import Plan
from gpg.pipeline.publishing.export import remove_outdated_exports
from gpg.pipeline.scoring.evaluate import evaluate_corpus
from stages import run_stage


def main(corpus: str) -> None:
    plan = Plan(corpus)
    remove_outdated_exports(plan)
    evaluate_corpus(plan)


if __name__ == "__main__":
    run_stage(main)
