"""A traced summary: each word with its mode and its source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from gpg.text.segments import Segmented
from gpg.text.traced_words import same_word
from gpg.text.words import Span
from gpg.tracing.relations import Relation, relation

Mode = Literal["copied", "edited", "generated"]


@dataclass(frozen=True)
class Word:
    """A word or punctuation mark of a summary. `generated` means that it has no source."""

    text: str
    mode: Mode
    source_span: Span | None  # Character offsets into the text as given; None if generated.
    probability: float
    summary_span: Span = (0, 0)  # Character offsets into the summary.
    support: float = 0.0  # From 0 to 1: that it has a source. A generated word has at most a half.
    relation: Relation | None = None  # The kind of edit. Only an edited word has one.
    guided: bool = False  # Whether a guide asked for it, as a mention or in the prefix.

    def as_dict(self) -> dict[str, Any]:
        values = {
            name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()
        }
        if self.relation is None:
            del values["relation"]
        if not self.guided:
            del values["guided"]
        return values

    def related(self, source: str) -> "Word":
        """With its relation to its source word, if it is edited."""
        if self.mode != "edited" or self.source_span is None:
            return self
        return replace(self, relation=relation(self.text, source, self.source_span))


@dataclass(frozen=True)
class Summary:
    summary: str
    words: tuple[Word, ...] = ()
    truncated: bool = False  # Whether some of the source was not read.
    id: str | None = None  # The input's own, where it has one.
    # With `n_best` only: the log probability over the length's penalty, and the runners-up, best first.
    score: float | None = None
    alternatives: tuple["Summary", ...] = ()
    unmet: tuple[str, ...] | None = None  # With a guide only: what was asked for and not done.

    def as_dict(self) -> dict[str, Any]:
        """Plain JSON values, as commands print them and servers return them."""
        words = [word.as_dict() for word in self.words]
        others = [one.as_dict() for one in self.alternatives] if self.score is not None else None
        unmet = None if self.unmet is None else list(self.unmet)
        optional = {"id": self.id, "score": self.score, "alternatives": others, "unmet": unmet}
        present = {name: value for name, value in optional.items() if value is not None}
        return {"summary": self.summary, "words": words, "truncated": self.truncated} | present


@dataclass(frozen=True)
class DecodedSummary:
    """A summary with the pieces that the search chose, the end token aside."""

    result: Summary
    pieces: list[int]


def save_written(path: Path, written: Sequence[DecodedSummary]) -> None:
    path.write_bytes(TypeAdapter(list[DecodedSummary]).dump_json(list(written)))


def load_written(path: Path) -> list[DecodedSummary]:
    return TypeAdapter(list[DecodedSummary]).validate_json(path.read_bytes())


class Origins(NamedTuple):
    """By summary word (J) and source word (I)."""

    place: np.ndarray  # (J,), the number of the likeliest source word, even where that is unlikely
    support: np.ndarray  # (J,), from 0 to 1: that the word has a source
    probability: np.ndarray  # (J,), the model's, in the window where the word is likeliest
    attention: np.ndarray  # (J,I), the model's, in that window
    # (J,I), the heads' attention as a tracer weighs it. Their plain mean rests mostly on a few idle words.
    weighed_attention: np.ndarray | None = None


def label_words(source: Segmented, summary: Segmented, origins: Origins) -> Summary:
    """A word with a source is copied if it is the same word, and edited if not."""
    words = []
    for number, text in enumerate(summary.words()):
        support = float(origins.support[number])
        span = source.spans[origins.place[number]] if support > 0.5 else None
        mode: Mode = "generated"
        if span:
            mode = "copied" if same_word(text, source.text[slice(*span)]) else "edited"
        word = Word(text, mode, span, float(origins.probability[number]), summary.spans[number], support)
        words.append(word.related(source.text))
    return Summary(summary.text, tuple(words))
