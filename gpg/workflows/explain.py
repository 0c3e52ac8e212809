"""What `gpgsum explain` and `gpgsum align` print or write."""

import logging
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from gpg.data.links import format_links
from gpg.data.pairs import Pair
from gpg.decoding.explanation import explain
from gpg.decoding.links import link_words
from gpg.decoding.summarizer import notice_cut
from gpg.model.device import choose_device
from gpg.model.folder import TrainedModel
from gpg.reporting.console import print_explanations
from gpg.reporting.explain import Account, Document, explanation_page
from gpg.workflows.models import model_folder

log = logging.getLogger(__name__)


def open_model(name: str, device: str) -> TrainedModel:
    return TrainedModel.load(model_folder(name), choose_device(device))


def explain_texts(
    models: Sequence[tuple[str, TrainedModel]], texts: Sequence[str], html: Path | None
) -> None:
    """Writes the page to `html` or, without one, prints to the terminal."""
    accounts = [[Account(name, words) for words in explain(model, texts)] for name, model in models]
    documents = [Document(text, row) for text, *row in zip(texts, *accounts, strict=True)]
    if html is None:
        print_explanations(documents, Console())
        return
    html.parent.mkdir(parents=True, exist_ok=True)
    html.write_text(explanation_page(documents), encoding="utf-8", newline="\n")
    log.info("Open %s", html)


def link_lines(model: TrainedModel, pairs: Sequence[Pair], prior: bool) -> list[str]:
    sources = [pair.source for pair in pairs]
    notice_cut(model, sources)
    return [
        format_links((i, j) for j, i in enumerate(links.prior if prior else links.posterior))
        for links in link_words(model, sources, [pair.summary for pair in pairs])
    ]
