"""From texts to summaries."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from gpg.decoding.generate import generate, padded
from gpg.decoding.search import Hypothesis
from gpg.inference.tracing import Traced, trace_pieces
from gpg.model.device import cpu_has_bf16, each_batch
from gpg.model.engine import Engine
from gpg.model.folder import TrainedModel
from gpg.settings.schema import DecodeSettings
from gpg.text.batches import by_length
from gpg.text.segments import Opening, openings, segment_pieces
from gpg.text.store import Rows
from gpg.tracing.words import Summary, Written


class Search(NamedTuple):
    settings: DecodeSettings
    n_best: int = 1
    minimum_yields: bool = False  # A source shorter than `min_length` then needs only half its own length.
    by_engine: bool = True  # Where the model has one.
    needs_words: bool = True  # If not, a transformer's summaries are left untraced, which halves the time.


def write(
    model: TrainedModel, texts: Sequence[str], search: Search, label: str | None = None
) -> list[Written]:
    """One summary per text, in order; a blank text gets a blank one. A label shows a progress bar."""
    written = [Written(Summary(""), []) for _ in texts]

    def keep_untraced(rows: list[int], sources: list[Opening], found: list[list[Hypothesis]]) -> None:
        for row, source, ((pieces, _), *_) in zip(rows, sources, found, strict=True):
            summary = segment_pieces(model.tokenizer, pieces, source.read).text
            written[row] = Written(Summary(summary, truncated=source.truncated), pieces)

    def keep(row: int, traced: Traced) -> None:
        written[row] = Written(traced.result, traced.summary.ids)

    # An LSTM's summary takes its spelling from the trace.
    if search.needs_words or search.n_best > 1 or not model.config.architecture:
        write_each(model, texts, search, keep, label)
    else:
        _search_each(model, texts, search, keep_untraced, label)
    return written


def write_each(
    model: TrainedModel,
    texts: Sequence[str],
    search: Search,
    keep: Callable[[int, Traced], None],
    label: str | None = None,
) -> None:
    """Hands each text's row and traced summary to `keep`, in no fixed order. Blank texts are left out."""

    def trace(rows: list[int], sources: list[Opening], found: list[list[Hypothesis]]) -> None:
        # What the engine wrote in int8 is traced in bf16, where that is quicker.
        with torch.autocast("cpu", torch.bfloat16, enabled=bool(_engine(model, search)) and cpu_has_bf16()):
            all_traced = _trace(model, sources, found, search)
        for row, traced in zip(rows, all_traced, strict=True):
            keep(row, traced)

    _search_each(model, texts, search, trace, label)


def search_only(model: TrainedModel, texts: Sequence[str], search: Search) -> list[list[int]]:
    """Each text's best pieces, untraced."""
    pieces: dict[int, list[int]] = {}

    def keep(rows: list[int], _: object, found: list[list[Hypothesis]]) -> None:
        pieces.update(zip(rows, (best[0].tokens for best in found), strict=True))

    _search_each(model, texts, search, keep)
    return [pieces.get(row, []) for row in range(len(texts))]


def _search_each(
    model: TrainedModel,
    texts: Sequence[str],
    search: Search,
    use: Callable[[list[int], list[Opening], list[list[Hypothesis]]], None],
    label: str | None = None,
) -> None:
    """Hands each batch's rows, sources and hypotheses to `use`."""
    sources = openings(model.tokenizer, texts, model.config.max_source)
    engine = _engine(model, search)
    batches = _batches(np.array([len(source.read.ids) for source in sources], dtype=np.int64), search)

    def search_batch(batch: tuple[Rows, DecodeSettings]) -> None:
        rows, settings = batch
        read = [sources[row] for row in rows]
        use(rows.tolist(), read, _search(model, engine, read, settings, search.n_best))
        bar.update()

    with tqdm(total=len(batches), desc=label, unit="batch", mininterval=1, disable=label is None) as bar:
        if engine:
            for batch in batches:  # It uses every core for one batch.
                search_batch(batch)
        else:
            each_batch(search_batch, batches, model.network.device)


def _engine(model: TrainedModel, search: Search) -> Engine | None:
    return model.engine if search.by_engine and model.network.device.type == "cpu" else None


def _batches(lengths: np.ndarray, search: Search) -> list[tuple[Rows, DecodeSettings]]:
    """Of texts of like length. The texts of one batch share a minimum length."""
    settings = search.settings
    is_short = search.minimum_yields & (lengths < settings.min_length)
    minima = np.where(is_short, np.maximum(lengths // 2, 1), settings.min_length) * (lengths > 0)
    return [
        (rows, settings.model_copy(update={"min_length": minimum}))
        for minimum in np.unique(minima[minima > 0]).tolist()
        for rows in by_length(lengths, np.flatnonzero(minima == minimum), settings.batch_size)
    ]


def _search(
    model: TrainedModel, engine: Engine | None, read: Sequence[Opening], settings: DecodeSettings, n_best: int
) -> list[list[Hypothesis]]:
    """For each source at least one hypothesis, best first, without the end token."""
    sources, network = [model.tokenizer.closed(one.read.ids) for one in read], model.network
    if engine:
        found = [[Hypothesis(*one) for one in best] for best in engine.write(sources, settings, n_best)]
    else:
        found = generate(network, padded(network, sources), settings, model.tokenizer, model.config)
    end = network.backbone.end
    return [
        [Hypothesis([piece for piece in tokens if piece != end], score) for tokens, score in best[:n_best]]
        or [Hypothesis([], 0.0)]
        for best in found
    ]


def _trace(
    model: TrainedModel, sources: Sequence[Opening], found: Sequence[list[Hypothesis]], search: Search
) -> list[Traced]:
    """Each source's best, whose result holds the others as its alternatives."""
    repeated = [source for source, best in zip(sources, found, strict=True) for _ in best]
    traced = trace_pieces(model, repeated, [one.tokens for best in found for one in best], search.settings)
    if search.n_best == 1:
        return list(traced)
    firsts = []
    for best in found:
        own = list(islice(traced, len(best)))
        first, *others = (replace(one.result, score=score) for one, (_, score) in zip(own, best, strict=True))
        firsts.append(own[0]._replace(result=replace(first, alternatives=tuple(others))))
    return firsts
