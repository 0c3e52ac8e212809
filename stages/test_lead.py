"""Scores a corpus's lead baseline on a further test set, and counts the sources that training has seen."""

from gpg.data.further_tests import count_seen
from gpg.data.pairs import load_pairs
from gpg.data.prepare import Prepared
from gpg.evaluation.lead import evaluate_lead
from gpg.evaluation.record import SEEN_SOURCES
from gpg.workflows import layout
from stages import run_stage


def main(test_set: str, corpus: str) -> None:
    prepared = Prepared.open(layout.PREPARED / corpus)
    pairs = list(load_pairs(layout.test_set_file(test_set)))
    lead = evaluate_lead(corpus, prepared.held_out("validation")[1], pairs)
    lead.test_set = test_set
    lead.test[SEEN_SOURCES] = count_seen(test_set, pairs, corpus, prepared.text("train"))
    lead.save(layout.evaluation_file(layout.on_test_set(layout.lead_name(corpus), test_set)))


if __name__ == "__main__":
    run_stage(main)
