"""What a model edits in its summaries, and whether an edit depends on the word that it points at."""

import random
from collections.abc import Sequence
from typing import get_args

import numpy as np

from gpg.api.model import Model
from gpg.evaluation.analysis import EditCount, EditKind, Edits, Replacement
from gpg.text.pairs import Pair
from gpg.text.segments import Segmented, openings, segment_pieces
from gpg.text.store import fixed_subset
from gpg.text.traced_words import folded, same_word, traced_word_spans
from gpg.text.words import Span, is_punctuation, plain, words
from gpg.tracing.forced import force
from gpg.tracing.relations import Relation, relation
from gpg.tracing.words import DecodedSummary

LISTED, LISTED_OF_A_KIND = 15, 5
# In a script without spaces a longer "word" may be a sentence, and the report quotes none.
LONGEST_LISTED = 30
CHECKED_DOCUMENTS = 128


def analyse_edits(name: str, model: Model, pairs: Sequence[Pair], written: Sequence[DecodedSummary]) -> Edits:
    total, frequent = count_edits(pairs, written)
    by_kind = {kind: count_edits(pairs, written, kind, LISTED_OF_A_KIND) for kind in get_args(Relation)}
    return Edits(
        variant=name,
        words=sum(len(words(one.result.summary)) for one in written),
        total=total,
        frequent=frequent,
        replacements=replace_words(model, [pair.source for pair in pairs], written),
        kinds=[EditKind(relation=kind, total=every, frequent=top) for kind, (every, top) in by_kind.items()],
    )


def edited_words(written: DecodedSummary) -> list[tuple[int, str, Span]]:
    """The place, text and source span of each edited word, punctuation aside."""
    return [
        (place, word.text, word.source_span)
        for place, word in enumerate(written.result.words)
        if word.mode == "edited" and word.source_span and not is_punctuation(word.text)
    ]


def count_edits(
    pairs: Sequence[Pair], written: Sequence[DecodedSummary], kind: Relation | None = None, most: int = LISTED
) -> tuple[EditCount, list[EditCount]]:
    """All edits together, or all of one kind, and the most frequent ones, letter case aside."""
    total = EditCount(source_word="", written="")
    counts: dict[tuple[str, str], EditCount] = {}
    for pair, one in zip(pairs, written, strict=True):
        wanted = {
            folded(text[start:end]) for text in pair.references for start, end in traced_word_spans(text)
        }
        for _, text, (start, end) in edited_words(one):
            # Not the word's own `relation`, which summaries that an earlier release stored lack.
            if kind and relation(text, pair.source, (start, end)) != kind:
                continue
            old, new = plain(pair.source[start:end]), plain(text)
            for count in (total, counts.setdefault((old, new), EditCount(source_word=old, written=new))):
                count.count += 1
                count.right += folded(new) in wanted
                count.right_unedited += folded(old) in wanted
    listed = [edit for edit in counts if max(map(len, edit)) <= LONGEST_LISTED]
    listed.sort(key=lambda edit: (-counts[edit].count, edit))
    return total, [counts[edit] for edit in listed[:most]]


def replace_words(model: Model, texts: Sequence[str], written: Sequence[DecodedSummary]) -> list[Replacement]:
    """For one edited word of a summary, replaces its source word, and instead a random other source word.

    Both get the same stand-in, a word drawn from the other sources. The summary so far stays as it is.
    """
    most, rng = model.config.max_source, random.Random(0)
    with_edits = [row for row, one in enumerate(written) if edited_words(one)]
    rows = [with_edits[index] for index in fixed_subset(len(with_edits), CHECKED_DOCUMENTS)]
    # Cut first, so that a stand-in of another length does not change which other words are read.
    cut = {row: openings(model.tokenizer, [texts[row]], most)[0].read for row in rows}
    read = {row: _words_read(cut[row]) for row in rows}
    pool = [(row, word) for row in rows for word in read[row].values()]

    sources: list[list[int]] = []
    targets, steps = [], []
    for row in rows:
        place, text, span = rng.choice(edited_words(written[row]))
        avoided = text, texts[row][span[0] : span[1]]
        others = [other for other in read[row] if other != span]
        stand_ins = [
            word
            for owner, word in rng.sample(pool, min(len(pool), 20))
            if owner != row and not any(same_word(word, other) for other in avoided)
        ]
        if not (others and stand_ins):
            continue
        # Some tokenizers spell a text's first word in another way than the rest.
        first, both = model.tokenizer.ids([stand_ins[0], f"{stand_ins[0]} {stand_ins[0]}"])
        replaced = (_replaced(cut[row], at, both[len(first) :]) for at in (span, rng.choice(others)))
        sources += map(model.tokenizer.closed, [cut[row].ids, *replaced])
        steps.append(segment_pieces(model.tokenizer, written[row].pieces, cut[row]).pieces_of(place))
        targets += [written[row].pieces[: steps[-1].stop]] * 3

    found = np.zeros((len(steps), 3))
    for index, forced in force(model.network, sources, targets, model.config.decode.pointing_odds):
        found.flat[index] = 100 * np.exp(forced.log_probs[steps[index // 3]].sum())
    return [Replacement(intact=a, source_word=b, random_word=c) for a, b, c in found.round(4).tolist()]


def _words_read(source: Segmented) -> dict[Span, str]:
    spelled = zip(source.spans, source.words(), strict=True)
    return {span: word for span, word in spelled if not is_punctuation(word)}


def _replaced(source: Segmented, span: Span, stand_in: list[int]) -> list[int]:
    pieces = source.pieces_of(source.spans.index(span))
    return [*source.ids[: pieces.start], *stand_in, *source.ids[pieces.stop :]]
