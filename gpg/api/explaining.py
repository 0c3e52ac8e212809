"""Prints explained summaries as they are done, or writes them as a page."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich.console import Console

from gpg.api.documents import Document, checked
from gpg.api.streaming import MoreIsReady, blocks
from gpg.explain import page
from gpg.explain.console import print_explanations
from gpg.explain.explanation import explain, explain_given
from gpg.files import new_file
from gpg.inference.notices import Notices
from gpg.inference.parts import part_spans
from gpg.model.folder import TrainedModel

log = logging.getLogger(__name__)

Models = Sequence[tuple[str, TrainedModel]]


def explain_documents(
    models: Models,
    documents: Iterable[Document],
    html: Path | None,
    more_is_ready: MoreIsReady,
    given: bool = False,
) -> None:
    """Writes the page to `html`, or prints. Each model writes a summary, unless one is `given`."""
    first = models[0][1]
    in_blocks = blocks(first, documents, first.config.decode.batch_size, more_is_ready)
    explained = _traced(*models[0], in_blocks) if given else _written(models, in_blocks)
    if html is None:
        print_explanations(explained, Console())
        return
    content = page.explanation_page(list(explained))
    page.check_replaceable(html)  # Again, since the work may have taken long.
    with new_file(html) as temporary:
        temporary.write_text(content, encoding="utf-8", newline="\n")
    log.info("Open %s", html)


def parts_as_documents(
    models: Models, documents: Iterable[Document], least_read: float
) -> Iterator[Document]:
    """Each part of a long text is shown as a text. Models that are compared all get the smallest parts."""
    for document in documents:
        spans = max((part_spans(model, document.text, least_read) for _, model in models), key=len)
        if len(spans) <= 1:
            yield document
            continue
        for number, (start, end) in enumerate(spans, 1):
            part = f"part {number} of {len(spans)}"
            yield checked(part, document.text[start:end], f"{document.id}, {part}" if document.id else part)


def _written(models: Models, in_blocks: Iterable[list[Document]]) -> Iterator[page.Document]:
    notices = [Notices(model, model.config.decode) for _, model in models]
    for block in in_blocks:
        texts = [document.text for document in block]
        accounts = [
            [page.Account(name, words) for words in explain(model, texts, own)]
            for (name, model), own in zip(models, notices, strict=True)
        ]
        for document, *row in zip(block, *accounts, strict=True):
            yield page.Document(document.text, row, document.id)
    for own in notices:
        own.give()


def _traced(name: str, model: TrainedModel, in_blocks: Iterable[list[Document]]) -> Iterator[page.Document]:
    done = 0
    for block in in_blocks:
        sources, summaries = [one.text for one in block], [one.summary or "" for one in block]
        for document, words in zip(block, explain_given(model, sources, summaries, done), strict=True):
            yield page.Document(document.text, [page.Account(f"Traced by {name}", words)], document.id)
        done += len(block)
