"""Measures a model's traces against people's word links, and on whole articles.

    python -m tools.tracing links MODEL... --file alignment/rte2_dev.jsonl --half measure
    python -m tools.tracing articles MODEL... --file articles.jsonl

docs/tracing.md defines each figure. Each system gets one line of JSON.
"""

import json
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
import typer

from gpg.corpora.links import read_links
from gpg.corpora.readers import read_documents
from gpg.decoding.searcher import Search
from gpg.evaluation.alignment import measure_links
from gpg.evaluation.analysis import check_edits, precisions
from gpg.evaluation.edits import replace_words
from gpg.loading import open_model
from gpg.model.device import choose_device
from gpg.settings.schema import ENGLISH
from gpg.text.sentences import sentences
from gpg.text.traced_words import folded, traced_word_spans
from gpg.text.words import is_punctuation
from gpg.tracing.words import Summary

app = typer.Typer(add_completion=False, rich_markup_mode=None)
File = Annotated[str, typer.Option()]


@app.command()
def links(models: list[str], file: File, half: Literal["tune", "measure", "both"] = "both") -> None:
    """Against links made by people. The constants of gpg/tracing/evidence.py were set on RTE2's `tune`."""
    pairs = read_links(Path(file))
    random.Random(0).shuffle(pairs)
    middle = len(pairs) // 2
    pairs = {"tune": pairs[:middle], "measure": pairs[middle:], "both": pairs}[half]
    counts = measure_links(
        pairs, {name: open_model(name, "auto") for name in models}, ENGLISH, choose_device()
    )
    for system, estimates in precisions(counts).items():
        figures = {name: figure.value for name, figure in estimates.items()}
        trace = counts.traces[system]
        for name, support in [("linked", trace.linked), ("unlinked", trace.unlinked)]:
            figures[f"{name}_given_source"] = 100 * float(np.mean(np.concatenate(support) > 0.5))
        _show(system, {"pairs": len(pairs)} | figures)


class Extract(NamedTuple):
    """A summary made of whole sentences of its source, and one of another article."""

    source: str
    summary: str
    places: list[int | None]  # For each character of the summary, where it stands in the source.


@app.command()
def articles(models: list[str], file: File, count: int = 40) -> None:
    """On summaries whose every word has a known source, or is known to have none."""
    texts = [text for text in read_documents(file) if len(_usable_sentences(text)) >= 5]
    extracts = list(_extracts(random.Random(0).sample(texts, count)))
    for name in models:
        sources, summaries = [one.source for one in extracts], [one.summary for one in extracts]
        right: Counter[str] = Counter()
        total: Counter[str] = Counter()
        for extract, traced in zip(
            extracts, open_model(name, "auto").tracer.trace_given(sources, summaries), strict=True
        ):
            for figure, holds in _checks(extract, traced.result):
                right[figure] += holds
                total[figure] += 1
        shares = {figure: 100 * right[figure] / total[figure] for figure in total}
        _show(name, shares | {f"{figure}_of": size for figure, size in total.items()})


@app.command()
def own(models: list[str], file: File, count: int = 40) -> None:
    """On each model's own summaries: the share of copies, and the report's check that edits are real."""
    texts = random.Random(0).sample([text for text in read_documents(file) if text.strip()], count)
    for name in models:
        model = open_model(name, "auto")
        written = model.write(texts, Search(model.config.decode))
        copied = [
            word.mode == "copied"
            for text, one in zip(texts, written, strict=True)
            for present in [_word_counts(text)]
            for word in one.result.words
            if _is_long(word.text) and present[folded(word.text)]
        ]
        figures = {"long_copied": 100 * float(np.mean(copied)), "long_copied_of": len(copied)}
        if check := check_edits(replacements := replace_words(model, texts, written)):
            figures |= {"edits": len(replacements), "intact": check["intact"].value}
            figures |= {f"{word}_replaced": check[f"{word}_word"].value for word in ("random", "source")}
            name += f": edits are real is {check['difference'].verdict()}"
        _show(name, figures)


def _usable_sentences(text: str) -> list[str]:
    return [one for one in sentences(text) if 8 <= len(one.split()) <= 40 and text.count(one) == 1]


def _extracts(texts: list[str]) -> Iterator[Extract]:
    draw = random.Random(0)
    for number, text in enumerate(texts):
        taken = sorted(draw.sample(_usable_sentences(text), 2), key=text.index)
        foreign = draw.choice(_usable_sentences(texts[number - 1]))
        places: list[int | None] = []
        for sentence in taken:
            places += [*range(text.index(sentence), text.index(sentence) + len(sentence)), None]
        yield Extract(text, " ".join([*taken, foreign]), places + [None] * len(foreign))


def _checks(extract: Extract, result: Summary) -> Iterator[tuple[str, bool]]:
    present = _word_counts(extract.source)
    for word in result.words:
        if is_punctuation(word.text):
            continue
        place, times = extract.places[word.summary_span[0]], present[folded(word.text)]
        if times and _is_long(word.text):
            yield "long_copied", word.mode == "copied"
        if not times:
            yield "foreign_without_source", word.mode == "generated"
        if times > 1 and place is not None:
            yield "repeated_in_place", word.source_span is not None and word.source_span[0] == place


def _word_counts(text: str) -> Counter[str]:
    return Counter(folded(text[start:end]) for start, end in traced_word_spans(text))


def _is_long(word: str) -> bool:
    return sum(map(str.isalpha, word)) >= 4


def _show(system: str, figures: dict[str, float]) -> None:
    print(
        json.dumps({"system": system} | {name: round(value, 1) for name, value in figures.items()}),
        flush=True,
    )


if __name__ == "__main__":
    app()
