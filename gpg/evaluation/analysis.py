"""What the analyse stage leaves on disk for one corpus and its first seed, and the figures of that."""

import random
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from gpg.evaluation.significance import Estimate, Figures, minus, ratios
from gpg.files import read_json, read_manifest, write_manifest

FORMAT_VERSION = 3  # Version 1 had no `traces`. Up to 2, only one model had its edits and its dial.
STRING_MATCHING = "string matching"
ALIGNER_ALONE = "aligner alone"
SEEDED, EXTREME = 4, 2  # How many examples are drawn, and how many are of each extreme.
SHOWN = 1200  # Characters of an example's source.
Reason = Literal["seeded", "edit", "gain", "loss"]
CHOSEN_AS = {
    "seeded": "drawn at random",
    "edit": "drawn at random among those with an edited word",
    "gain": "among gpg's largest gains in ROUGE-1 over pointer_gen",
    "loss": "among gpg's largest losses in ROUGE-1 to pointer_gen",
}
LINK_FIGURES = {
    "prior": "Prior",
    "posterior": "Posterior",
    "prior_unmatched": "Prior, unmatched",
    "posterior_unmatched": "Posterior, unmatched",
    "link_f1": "Link F1",
    "support_auroc": "AUROC of support",
}
DIAL_FIGURES = ("rouge1", "rouge2", "rougeL", "nn1", "nn2", "nn3", "copied", "edited", "generated", "length")


class TraceCounts(BaseModel):
    """One system's trace, in which a word may have no link. Each list has an entry for each pair."""

    sure: list[int] = []  # Links made by people,
    guessed: list[int] = []  # by the system,
    right: list[int] = []  # and by both.
    linked: list[list[float]] = []  # The support of the unmatched words that people linked,
    unlinked: list[list[float]] = []  # and of those that they gave no link, not even a possible one.


class LinkCounts(BaseModel):
    """Counts of summary words, one for each pair. Unmatched words equal no word of their source."""

    words: list[int]
    unmatched: list[int]
    # Rightly linked words by system, then by prior, posterior, prior_unmatched and posterior_unmatched.
    right: dict[str, dict[str, list[int]]]
    traces: dict[str, TraceCounts] = {}  # By system.

    def size(self, system: str, figure: str) -> int:
        """The number of words that a figure is over."""
        if figure == "support_auroc":
            return sum(map(len, self.traces[system].linked + self.traces[system].unlinked))
        return sum(self.unmatched if figure.endswith("unmatched") else self.words)


class EditCount(BaseModel):
    source_word: str
    written: str
    count: int = 0
    right: int = 0  # Times that a reference has the written word,
    right_unedited: int = 0  # and times that one has the source word.


class EditKind(BaseModel):
    relation: str
    total: EditCount
    frequent: list[EditCount]


class Replacement(BaseModel):
    """An edited word's probability, from 0 to 100: as written, and with one source word replaced."""

    intact: float
    source_word: float
    random_word: float


class Edits(BaseModel):
    variant: str
    words: int  # Of the test summaries.
    total: EditCount
    frequent: list[EditCount]
    replacements: list[Replacement]  # At most one for each test document.
    kinds: list[EditKind] = []  # Release 211699e stored none.


class DialPoint(BaseModel):
    pointing: float | None  # None where every word must come from the source.
    figures: dict[str, float]  # ROUGE, NN-n, length, and the share of words in each mode.

    @property
    def label(self) -> str:
        return "source only" if self.pointing is None else f"{self.pointing:g}"


class Dial(BaseModel):
    variant: str
    documents: int
    points: list[DialPoint]


class Analysis(BaseModel):
    seed: int | None = None
    links: dict[str, LinkCounts] = {}  # By their name in params.yaml.
    edits: list[Edits] = []  # Of one of the paper's models, and of each of the user's own that edits.
    dials: list[Dial] = []  # Likewise, of those that both generate and point.

    def save(self, path: Path) -> None:
        write_manifest(path, FORMAT_VERSION, self.model_dump())

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = read_json(path)
        if saved.get("format_version") not in (1, 2):
            return cls(**read_manifest(path, FORMAT_VERSION))
        edits, dial = saved.pop("edits", None), saved.pop("dial", None)
        return cls(**saved, edits=[edits] if edits else [], dials=[dial] if dial else [])


def precisions(counts: LinkCounts) -> dict[str, Figures]:
    """By system, from 0 to 100, with the figures of its trace."""
    found: dict[str, Figures] = {system: {} for system in counts.right}
    for system, figures in found.items():
        right = counts.right[system]
        for whole, ending in [(counts.words, ""), (counts.unmatched, "_unmatched")]:
            kinds = [kind for kind in (f"prior{ending}", f"posterior{ending}") if kind in right]
            figures |= ratios({kind: 100 * np.array(right[kind]) for kind in kinds}, np.array(whole))
        if trace := counts.traces.get(system):
            figures |= ratios({"link_f1": 200 * np.array(trace.right)}, np.add(trace.sure, trace.guessed))
            if any(trace.linked) and any(trace.unlinked):
                figures["support_auroc"] = _auroc(trace)
    return found


def _auroc(counts: TraceCounts) -> Estimate:
    """How often a linked word has more support than an unlinked one. A tie counts as half.

    It is a mean over linked words, and also one over unlinked words. To first order, a resample moves it
    by the sum of what it moves those two means (DeLong et al. 1988).
    """

    def mean_share_below(own: list[list[float]], others: list[list[float]]) -> Estimate:
        ordered = np.sort(np.concatenate(others))
        ranks = [
            sum(ordered.searchsorted(pair, "left") + ordered.searchsorted(pair, "right")) for pair in own
        ]
        shares = 50 * np.array(ranks) / len(ordered)
        return ratios({"mean": shares}, np.array(list(map(len, own))))["mean"]

    wins = mean_share_below(counts.linked, counts.unlinked)
    losses = mean_share_below(counts.unlinked, counts.linked)
    both = (wins - losses).draws
    return Estimate(wins.value, draws=None if both is None else both + losses.value)


def leads_of_gpg(by_system: dict[str, Figures]) -> dict[str, Figures]:
    """gpg minus each system that it is meant to improve on."""
    others = STRING_MATCHING, ALIGNER_ALONE, "seq2seq", "pointer_gen"
    return {name: minus(by_system.get("gpg", {}), by_system.get(name, {}), LINK_FIGURES) for name in others}


def check_edits(rows: Sequence[Replacement]) -> Figures:
    """The mean of each probability. Edits are real if their `difference` is above zero."""
    parts = {name: np.array([getattr(row, name) for row in rows]) for name in Replacement.model_fields}
    means = ratios(parts, np.ones(len(rows)))
    return means and means | {"difference": means["random_word"] - means["source_word"]}


class ExampleWord(BaseModel):
    text: str
    mode: str
    summary_span: tuple[int, int]
    source_span: tuple[int, int] | None
    relation: str | None = None


class ExampleSummary(BaseModel):
    summary: str
    rouge1: float
    words: list[ExampleWord]


class Example(BaseModel):
    """A test pair with every model's summary, for the report and for MLflow. It quotes the corpus."""

    corpus: str
    id: str
    row: int  # Among the test pairs, from 0.
    reason: Reason
    source: str
    reference: str
    summaries: dict[str, ExampleSummary] = {}  # By variant, for the first seed.

    @property
    def is_drawn(self) -> bool:
        return self.reason in ("seeded", "edit")

    @property
    def opening(self) -> str:
        """As much of the source as a page shows. It ends with a word, unless its script has no spaces."""
        if len(self.source) <= SHOWN:
            return self.source
        return re.sub(r"\s\S{0,80}\Z", "", self.source[: SHOWN + 1]) + " […]"

    def marked(self, variant: str) -> Iterator[tuple[str, ExampleWord, str]]:
        """Each word of a model's summary, between the white space before it and its source word."""
        written, end = self.summaries[variant], 0
        for word in written.words:
            origin = self.source[slice(*word.source_span)] if word.source_span else ""
            yield written.summary[end : word.summary_span[0]], word, origin
            end = word.summary_span[1]


def choose_rows(size: int, gains: Sequence[float] = (), edited: Collection[int] = ()) -> dict[int, Reason]:
    """Seeded draws, which no score affects, from all rows and from the `edited`. Then the extreme gains."""
    chosen: dict[int, Reason] = dict.fromkeys(
        random.Random(0).sample(range(size), min(size, SEEDED)), "seeded"
    )
    if others := sorted(set(edited) - chosen.keys()):
        chosen[random.Random(0).choice(others)] = "edit"
    ranked = sorted(set(range(len(gains))) - chosen.keys(), key=lambda row: (gains[row], row))
    chosen |= {row: "gain" for row in ranked[::-1][:EXTREME] if gains[row] > 0}
    return chosen | {row: "loss" for row in ranked[:EXTREME] if gains[row] < 0}


def examples_as_lines(examples: Sequence[Example]) -> bytes:
    return "".join(f"{example.model_dump_json()}\n" for example in examples).encode()


def load_examples(path: Path) -> list[Example]:
    return [Example.model_validate_json(line) for line in path.read_bytes().splitlines()]
