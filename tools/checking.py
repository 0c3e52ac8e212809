"""Measures `check` against people's marks, on sentences that we change by rule, and for speed.

    python -m tools.checking marks MODEL ragtruth.jsonl --cache scores.sqlite
    python -m tools.checking changes MODEL ragtruth.jsonl --cache scores.sqlite
    python -m tools.checking speed MODEL articles.jsonl

A row of the first two files has `source`, `summary` and `unsupported`, the spans that people marked.
docs/checking.md defines each figure. The cache keeps traces and entailment scores by model and text, so a run
can be stopped and go on. Delete it after a change to tracing.
"""

import json
import random
import resource
import sqlite3
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import regex
import typer
from pydantic import TypeAdapter

import gpg
from gpg.corpora.readers import read_documents
from gpg.corpora.readers.streams import file_lines
from gpg.files import value_hash
from gpg.model.device import choose_device
from gpg.progress import progress_bar
from gpg.text.sentences import sentences
from gpg.text.words import Span
from gpg.tracing.checking.checker import check
from gpg.tracing.checking.entailment import DEFAULT_MODEL, Entailment
from gpg.tracing.checking.passages import summary_spans
from gpg.tracing.checking.results import Checked
from gpg.tracing.words import Summary
from tools import run_tool
from tools.changed_sentences import CHANGES

Half = Literal["tune", "measure"]
Cache = Annotated[str, typer.Option(help="An SQLite file. Default: none.")]
RESAMPLES = 2000


class Row(NamedTuple):
    source: str
    summary: str
    unsupported: list[Span]

    def is_marked(self, span: Span) -> bool:
        return any(start < span[1] and span[0] < end for start, end in self.unsupported)


def read_half(file: Path, half: Half, most: int | None = None) -> list[Row]:
    """A seeded half of the sources, or `most` of that half, with all of their summaries."""
    records = [json.loads(line) for line in file_lines(file)]
    sources = sorted({record["source"] for record in records})
    random.Random(0).shuffle(sources)
    middle = len(sources) // 2
    kept = (sources[:middle] if half == "tune" else sources[middle:])[:most]
    rows = [Row(*(record[name] for name in Row._fields)) for record in records]
    return [row for source in kept for row in rows if row.source == source]


class CachedChecker:
    """The product's `check`, with each model's answers kept."""

    def __init__(self, model: str, entailment: str, cache: str) -> None:
        self.model_name, self.model = model, gpg.load(model)
        self.entailment_name, self.entailment = entailment, Entailment(entailment, choose_device(), "check")
        self.languages = self.entailment.languages
        self.store = sqlite3.connect(cache, timeout=60, isolation_level=None)
        self.store.execute("create table if not exists results (key text primary key, value text)")

    def _kept(self, keys: Sequence[Any], make: Callable[[list[Any]], Sequence[Any]]) -> list[Any]:
        def stored(key: Any) -> Any:
            return self.store.execute("select value from results where key = ?", [value_hash(key)]).fetchone()

        missing = [key for key in keys if stored(key) is None]
        for key, value in zip(missing, make(missing) if missing else [], strict=True):
            self.store.execute("replace into results values (?, ?)", [value_hash(key), json.dumps(value)])
        return [json.loads(stored(key)[0]) for key in keys]

    def doubts(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        keys = [("doubt", self.entailment_name, *pair) for pair in pairs]
        return self._kept(keys, lambda missing: self.entailment.doubts([key[2:] for key in missing]))

    def __call__(self, source: str, summary: str) -> Checked:
        key = "trace", self.model_name, source, summary
        (traced,) = self._kept([key], lambda _: [self.model.trace([source], [summary])[0].as_dict()])
        return check(source, TypeAdapter(Summary).validate_python(traced), self)


def new_words(source: str, text: str) -> int:
    """The baseline: how many words are not in the source. One has over three letters, or a digit first."""
    present = set(regex.findall(r"\w+", source.lower()))
    words = regex.findall(r"\w+", text.lower())
    return sum(word not in present for word in words if len(word) > 3 or word[0].isdigit())


class Scored(NamedTuple):
    """A sentence, or a whole summary."""

    marked: bool
    risk: float
    baseline: int


def auroc(marked: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a marked one scores above an unmarked one. A tie counts half."""
    others = np.sort(scores[~marked])
    below, not_above = (np.searchsorted(others, scores[marked], side) for side in ("left", "right"))
    return float(np.mean(below + not_above) / 2 / len(others))


def figures(table: np.ndarray) -> dict[str, float]:
    """`table` has a row for each `Scored`."""
    marked, risk, baseline = table[:, 0] > 0, table[:, 1], table[:, 2]
    found, false_alarms = (float(np.mean(risk[rows] > 0.5)) for rows in (marked, ~marked))
    return {
        "auroc": auroc(marked, risk),
        "baseline": auroc(marked, baseline),
        "gain": auroc(marked, risk) - auroc(marked, baseline),
        "found": found,
        "false_alarms": false_alarms,
        "balanced_accuracy": (found + 1 - false_alarms) / 2,
    }


def with_intervals(by_source: Sequence[Sequence[Scored]]) -> dict[str, Any]:
    """Each figure, then its 95% interval from resampling the sources."""
    tables = [np.array(one, dtype=float).reshape(-1, len(Scored._fields)) for one in by_source]
    whole = np.concatenate(tables)
    draws = np.random.default_rng(0).integers(len(tables), size=(RESAMPLES, len(tables)))
    drawn = (np.concatenate([tables[number] for number in draw]) for draw in draws)
    resampled = [figures(table) for table in drawn if 0 < table[:, 0].sum() < len(table)]
    shown: dict[str, Any] = {"count": len(whole), "marked": int(whole[:, 0].sum())}
    for name, value in figures(whole).items():
        low, high = np.percentile([one[name] for one in resampled], [2.5, 97.5])
        shown[name] = [round(float(number), 3) for number in (value, low, high)]
    return shown


def marks(
    model: str,
    file: Path,
    half: Half = "measure",
    sources: Annotated[int | None, typer.Option(help="Take only this many of the half.")] = None,
    entailment: str = DEFAULT_MODEL,
    cache: Cache = ":memory:",
) -> None:
    """Against people's marks, for sentences and for whole summaries."""
    checker, rows = CachedChecker(model, entailment, cache), read_half(file, half, sources)
    levels: dict[str, dict[str, list[Scored]]] = {"sentences": {}, "summaries": {}}
    for row in progress_bar("check", " summaries", iterable=rows):
        result = checker(row.source, row.summary)
        if result.risk is None:
            raise gpg.GpgError(f"{file}: {result.sentences[0].reasons[0]}. Give a model that knows it.")
        whole = Scored(bool(row.unsupported), result.risk, new_words(row.source, row.summary))
        levels["summaries"].setdefault(row.source, []).append(whole)
        for one in result.sentences:
            baseline = new_words(row.source, row.summary[slice(*one.summary_span)])
            scored = Scored(row.is_marked(one.summary_span), one.risk or 0.0, baseline)
            levels["sentences"].setdefault(row.source, []).append(scored)
    for level, by_source in levels.items():
        print(json.dumps({"of": level, "sources": len(by_source)} | with_intervals(list(by_source.values()))))


class Changed(NamedTuple):
    kind: str
    source: str
    before: str
    after: str


def changed_sentences(rows: Sequence[Row], count: int) -> Iterator[Changed]:
    """Seeded unmarked sentences that are not word for word in their source. The kinds take turns."""
    draw = random.Random(0)
    clean = [
        (row.source, sentence)
        for row in rows
        for span in summary_spans(row.summary)
        for sentence in [row.summary[slice(*span)]]
        if not row.is_marked(span) and sentence not in row.source and not sentence.endswith(":")
    ]
    draw.shuffle(clean)
    kinds = list(CHANGES)
    for number in range(count):
        kind = kinds[number % len(kinds)]
        for source, sentence in clean:
            if after := CHANGES[kind](sentence, source, draw):
                clean.remove((source, sentence))
                yield Changed(kind, source, sentence, after)
                break


def changes(
    model: str,
    file: Path,
    half: Half = "measure",
    count: int = 100,
    entailment: str = DEFAULT_MODEL,
    cache: Cache = ":memory:",
) -> None:
    """How many sentences are `unsupported` once one thing in each is changed. Each is checked alone."""
    checker, caught = CachedChecker(model, entailment, cache), {kind: [0, 0] for kind in CHANGES}
    changed = list(changed_sentences(read_half(file, half), count))
    for one in progress_bar("check", " sentences", iterable=changed):
        verdicts = [sentence.verdict for sentence in checker(one.source, one.after).sentences]
        caught[one.kind][0] += "unsupported" in verdicts
        caught[one.kind][1] += 1
    print(
        json.dumps({"unsupported": sum(found for found, _ in caught.values()), "of": len(changed)} | caught)
    )


def speed(model: str, file: str, entailment: str = DEFAULT_MODEL, runs: int = 3) -> None:
    """Seconds for five sentences against 700 and 7,000 words of the file's texts, with the models loaded."""
    words = [word for text in read_documents(file) for word in text.split()][:7000]
    # Without its first word no sentence is a plain copy, so the entailment model reads all five.
    usable = [one.split()[1:] for one in sentences(" ".join(words[:700])) if 16 <= len(one.split()) <= 35]
    summary, loaded = "\n".join(" ".join(one).capitalize() for one in usable[:5]), gpg.load(model)
    loaded.check(["The models are loaded."], ["They are."], entailment=entailment)
    for length in (700, 7000):
        seconds = []
        for _ in range(runs):
            start = time.perf_counter()
            (result,) = loaded.check([" ".join(words[:length])], [summary], entailment=entailment)
            seconds.append(time.perf_counter() - start)
        shown = {"source_words": length, "sentences": len(result.sentences), "words": len(summary.split())}
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            json.dumps(shown | {"seconds": round(statistics.median(seconds), 2), "peak_gb": round(peak, 2)})
        )


if __name__ == "__main__":
    run_tool(marks, changes, speed)
