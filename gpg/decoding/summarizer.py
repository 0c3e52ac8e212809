"""From texts to summaries."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from tqdm import tqdm

from gpg.config import DecodeSettings
from gpg.data.batches import Batch, by_length
from gpg.data.prepare import closed
from gpg.data.store import Ragged
from gpg.decoding.generate import generate
from gpg.decoding.provenance import Summary, trace
from gpg.model.folder import TrainedModel

log = logging.getLogger(__name__)

# Tracing a summary leaves out terms under this share of a token's probability.
TRACE_SKIP = 1e-3


@torch.inference_mode()
def summarize(
    model: TrainedModel, texts: Sequence[str], settings: DecodeSettings, label: str | None = None
) -> list[Summary]:
    """One summary per text, in order; a blank text gets a blank one. A label shows a progress bar."""
    network, tokenizer, backbone = model.network, model.tokenizer, model.network.backbone
    most = model.config.max_source
    ids = tokenizer.ids(texts)
    sources = Ragged.of([closed(pieces, most) for pieces in ids])
    lengths = sources.lengths()
    summaries, capped = [Summary("")] * len(texts), []

    batches = by_length(lengths, np.flatnonzero(lengths > 1), settings.batch_size)
    for rows in tqdm(batches, desc=label, unit="batch", mininterval=1, disable=label is None):
        source = torch.from_numpy(sources.padded(rows, backbone.pad)).to(network.device)
        written = [
            found[0].tokens if found else [backbone.end] for found in generate(network, source, settings)
        ]
        target = torch.from_numpy(Ragged.of(written).padded(np.arange(len(rows)), backbone.pad))
        batch, skip = Batch(rows, source, target.to(network.device)), TRACE_SKIP if settings.skip_mass else 0
        likelihood = network(batch, None, skip, settings.pointing_odds)
        log_probs, pointing = likelihood.log_prob().cpu().numpy(), likelihood.pointing().cpu().numpy()
        for index, encoded in enumerate(tokenizer.encode([texts[row] for row in rows])):
            row, tokens = rows[index], written[index]
            if tokens[-1] != backbone.end:
                capped.append(row)
            words = tokenizer.words([token for token in tokens if token != backbone.end])
            summaries[row] = trace(
                texts[row],
                encoded.word_spans[:most],
                words,
                log_probs[index],
                pointing[index],
                tokenizer.casing,
            )

    cut = [row for row, pieces in enumerate(ids) if len(pieces) > most]
    _notice(cut, len(texts), f"texts are longer than the {most} pieces that the model reads, and were cut")
    _notice(sorted(capped), len(texts), f"summaries stop at the cap of {settings.max_length} pieces")
    _warn_if_all_alike(texts, summaries)
    return summaries


def _notice(rows: Sequence[int], total: int, what: str) -> None:
    if rows:
        numbers = ", ".join(str(row + 1) for row in rows[:5]) + (", ..." if len(rows) > 5 else "")
        log.warning("%d of %d %s (number %s).", len(rows), total, what, numbers)


def _warn_if_all_alike(texts: Sequence[str], summaries: Sequence[Summary]) -> None:
    distinct = {text: result.summary for text, result in zip(texts, summaries, strict=True) if text.strip()}
    most = max(Counter(distinct.values()).values(), default=0)
    if most >= 5 and most >= 0.8 * len(distinct):
        log.warning(
            "%d of %d different texts got the same summary: the model ignores its input. "
            "Train it for longer or on more pairs.",
            most,
            len(distinct),
        )
