"""Prints explained summaries as they are done, or writes them as a page."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich.console import Console

from gpg.api.documents import Document, checked
from gpg.api.model import Model
from gpg.api.notices import Notices
from gpg.api.parts import part_spans
from gpg.api.streaming import blocks, each_traced
from gpg.decoding.searcher import Search
from gpg.files import new_file
from gpg.tracing import page
from gpg.tracing.console import print_explanations
from gpg.tracing.explanation import explain

log = logging.getLogger(__name__)

Models = Sequence[tuple[str, Model]]


def explain_documents(
    models: Models, documents: Iterable[Document], html: Path | None, given: bool = False
) -> None:
    """Writes the page to `html`, or prints. Each model writes a summary, unless one is `given`."""
    if html:  # A page is passed on, and should not show this computer's folders.
        names = page.short_names([name for name, _ in models])
        models = [(name, model) for name, (_, model) in zip(names, models, strict=True)]
    explained = _given(*models[0], documents) if given else _own(models, documents)
    if html is None:
        print_explanations(explained, Console())
        return
    write_page(html, page.explanation_page(list(explained)))


def write_page(html: Path, content: str) -> None:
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
            one = checked(part, document.text[start:end], f"{document.id}, {part}" if document.id else part)
            yield one._replace(is_awaited=document.is_awaited and number == len(spans))


def _own(models: Models, documents: Iterable[Document]) -> Iterator[page.Document]:
    """Each model writes with the settings that it was evaluated with."""
    first = models[0][1]
    notices = [Notices(model.config.max_source, model.config.decode.max_length) for _, model in models]
    for block in blocks(first, documents, first.config.decode.batch_size):
        texts = [document.text for document in block]
        accounts: list[list[page.Account]] = [[] for _ in block]
        for (name, model), own in zip(models, notices, strict=True):
            traced = model.write_traced(texts, Search(model.config.decode, minimum_yields=True))
            for text, one, row in zip(texts, traced, accounts, strict=True):
                own.add(text, one.decoded())
                row.append(page.Account(name, explain(one, model.trained)))
        for document, row in zip(block, accounts, strict=True):
            yield page.Document(document.text, row, document.id)
    for own in notices:
        own.give()


def _given(name: str, model: Model, documents: Iterable[Document]) -> Iterator[page.Document]:
    for document, traced in each_traced(model, documents):
        yield page.Document(document.text, [page.Account(f"Traced by {name}", explain(traced))], document.id)
