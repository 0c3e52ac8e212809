"""Measures alignment, edits and the dial on a corpus's exported models, which are those of the first seed."""

from functools import cache

from gpg.data.links import read_links
from gpg.data.pairs import Pair
from gpg.data.prepare import Prepared
from gpg.decoding.links import link_words
from gpg.decoding.provenance import Written, load_written
from gpg.decoding.summarizer import notice_cut
from gpg.evaluation.alignment import count_links
from gpg.evaluation.analysis import Analysis
from gpg.evaluation.dial import turn_dial
from gpg.evaluation.edits import analyse_edits
from gpg.model.device import choose_device
from gpg.model.folder import TrainedModel
from gpg.workflows import layout
from gpg.workflows.params import Params


def analyse(params: Params, corpus: str) -> Analysis:
    seed, prepared = params.seeds[0], Prepared.open(layout.PREPARED / corpus)

    @cache
    def model(variant: str) -> TrainedModel:
        return TrainedModel.load(layout.MODELS / corpus / variant, choose_device(params.compute.device))

    def decoded(variant: str, split: str) -> tuple[TrainedModel, list[Pair], list[Written]]:
        file = layout.words_file(layout.SUMMARIES / layout.run_name(corpus, variant, seed), split)
        return model(variant), prepared.held_out(split)[1], load_written(file)

    def first_of(*wanted: str) -> str | None:
        return next((variant for variant in wanted if variant in params.variants), None)

    analysis = Analysis(seed=seed)
    for name in params.links:
        pairs = read_links(layout.links_file(name))
        sources, summaries = [pair.source for pair in pairs], [pair.summary for pair in pairs]
        notice_cut(model(params.variants[0]), sources)
        found = {str(variant): link_words(model(variant), sources, summaries) for variant in params.variants}
        analysis.links[name] = count_links(pairs, found)
    if editor := first_of("gpg", "gpg_ptr"):
        analysis.edits = analyse_edits(*decoded(editor, "test"))
    if gated := first_of("gpg", "pointer_gen"):
        analysis.dial = turn_dial(*decoded(gated, "validation"))
    return analysis
