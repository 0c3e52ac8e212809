"""How well models, and two simple peers, find the word links that people made.

Words are whitespace tokens, and summary words with no letter or digit are left out. A changed word, also
called unmatched, equals no word of its source.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from gpg.api.model import Model
from gpg.corpora.links import LinkedPair
from gpg.evaluation.analysis import ALIGNER_ALONE, STRING_MATCHING, LinkCounts, TraceCounts
from gpg.text.segments import Words
from gpg.text.words import is_punctuation
from gpg.tracing.likeness import meaning
from gpg.tracing.links import Links, TokenTrace, token_spans
from gpg.tracing.teaching import SURE, measure_aligner

NO_LINK = -1


def measure_links(
    pairs: Sequence[LinkedPair], models: Mapping[str, Model], aligner: str | None, device: torch.device
) -> LinkCounts:
    """The record behind the report's alignment table. Without an aligner's name, its row is left out."""
    sources, summaries = [pair.source for pair in pairs], [pair.summary for pair in pairs]
    traces = {name: model.tracer.trace_tokens(sources, summaries) for name, model in models.items()}
    links = {
        name: model.tracer.link_words(sources, summaries, traces[name]) for name, model in models.items()
    }
    matches = [match_strings(pair) for pair in pairs]
    peers = {STRING_MATCHING: [TokenTrace(Links([], m), [float(i != NO_LINK) for i in m]) for m in matches]}
    if aligner:
        peers[ALIGNER_ALONE] = align_alone(pairs, aligner, device)
        links = {ALIGNER_ALONE: [one.links for one in peers[ALIGNER_ALONE]]} | links
    counts = count_links(pairs, links)
    counts.traces = {name: count_traces(pairs, found) for name, found in (peers | traces).items()}
    return counts


def match_strings(pair: LinkedPair) -> list[int]:
    """Links equal words, letter case aside. Of several, it takes the nearest to just after its last link."""
    source, links, expected = pair.source.casefold().split(), [], 0
    for word in pair.summary.casefold().split():
        equal = [(abs(i - expected), i) for i, other in enumerate(source) if other == word]
        links.append(min(equal)[1] if equal else NO_LINK)
        expected = links[-1] + 1 if equal else expected
    return links


def align_alone(pairs: Sequence[LinkedPair], name: str, device: torch.device) -> list[TokenTrace]:
    """Each word's nearest source word, which is its source if that is mutual and the two are very alike."""
    texts = [
        (Words(pair.summary, token_spans(pair.summary)), Words(pair.source, token_spans(pair.source)))
        for pair in pairs
    ]
    aligner = measure_aligner(name, [pair for pair in texts if all(side.spans for side in pair)], device)
    traces = []
    for summary, source in texts:
        if not (summary.spans and source.spans):
            traces.append(TokenTrace(Links([], []), []))
            continue
        alike = meaning(aligner, summary, source)
        # A source word that is nearer to another summary word counts as unrelated.
        scores = np.where(alike == alike.max(0), alike, alike - 1)
        support = 1 / (1 + np.exp(SURE - scores.max(1)))
        traces.append(TokenTrace(Links([], scores.argmax(1).tolist()), support.tolist()))
    return traces


def count_links(pairs: Sequence[LinkedPair], by_model: Mapping[str, Sequence[Links]]) -> LinkCounts:
    """Counts the summary words that people linked to some source word."""
    matches = [match_strings(pair) for pair in pairs]
    counted = [{j for _, j in pair.sure} & _words(pair) for pair in pairs]
    unmatched = [{j for j in js if match[j] == NO_LINK} for js, match in zip(counted, matches, strict=True)]

    def right(kind: str, found: Sequence[list[int]]) -> dict[str, list[int]]:
        return {
            name: [
                sum((i, j) in pair.sure for j, i in enumerate(links) if j in js)
                for pair, links, js in zip(pairs, found, words, strict=True)
            ]
            for name, words in [(kind, counted), (f"{kind}_unmatched", unmatched)]
        }

    # Like the posterior, and unlike the prior, the peers see the summary word.
    systems = {STRING_MATCHING: right("posterior", matches)}
    for name, links in by_model.items():
        systems[name] = {} if name == ALIGNER_ALONE else right("prior", [one.prior for one in links])
        systems[name] |= right("posterior", [one.posterior for one in links])
    return LinkCounts(words=list(map(len, counted)), unmatched=list(map(len, unmatched)), right=systems)


def count_traces(pairs: Sequence[LinkedPair], traces: Sequence[TokenTrace]) -> TraceCounts:
    """Here a word has a link only if its support is over a half."""
    counts = TraceCounts()
    for pair, trace in zip(pairs, traces, strict=True):
        words = _words(pair)
        support = {j: value for j, value in enumerate(trace.support) if j in words}
        sure = {(i, j) for i, j in pair.sure if j in words}
        guessed = {(trace.links.posterior[j], j) for j, value in support.items() if value > 0.5}
        counts.sure.append(len(sure))
        counts.guessed.append(len(guessed))
        counts.right.append(len(sure & guessed))

        changed = {j for j, i in enumerate(match_strings(pair)) if i == NO_LINK and j in support}
        linked, possible = {j for _, j in sure}, {j for _, j in pair.possible}
        counts.linked.append([support[j] for j in sorted(changed & linked)])
        counts.unlinked.append([support[j] for j in sorted(changed - linked - possible)])
    return counts


def _words(pair: LinkedPair) -> set[int]:
    return {j for j, word in enumerate(pair.summary.split()) if not is_punctuation(word)}
