"""The report's section of examples."""

from collections.abc import Iterator, Sequence

from gpg.evaluation.examples import Example, ExampleSummary
from gpg.evaluation.report.page import Case, Examples, Marked
from gpg.evaluation.study import BASELINE

FILE = "examples.jsonl"
# A longer source is shown up to here. The file has all of it.
SHOWN_CHARACTERS = 1200
_REASONS = {
    "seeded": "drawn at random",
    "gain": f"among gpg's largest gains over {BASELINE}",
    "loss": f"among gpg's largest losses to {BASELINE}",
}


def marked_words(source: str, written: ExampleSummary) -> Iterator[Marked]:
    end = 0
    for word in written.words:
        origin = source[slice(*word.source_span)] if word.source_span else ""
        yield Marked(written.summary[end : word.summary_span[0]], word.text, word.mode, origin)
        end = word.summary_span[1]


def _case(example: Example) -> Case:
    source = example.source
    return Case(
        f"{example.corpus}, test pair {example.id}: {_REASONS[example.reason]}",
        source if len(source) <= SHOWN_CHARACTERS else f"{source[:SHOWN_CHARACTERS]} […]",
        example.reference,
        [
            (variant, f"ROUGE-1 {written.rouge1:.0f}", list(marked_words(source, written)))
            for variant, written in example.summaries.items()
        ],
    )


def examples_block(examples: Sequence[Example]) -> Examples:
    introduction = (
        "Test pairs with the first seed's summaries. Those drawn at random are typical; the gains and "
        "losses, by ROUGE-1, are the extremes. This section quotes the corpus."
    )
    return Examples("Examples", introduction, FILE, list(map(_case, examples)))
