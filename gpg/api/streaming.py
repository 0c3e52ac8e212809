"""Results in the order of their documents, a block at a time, so that memory does not grow with the input.

A model is quickest on batches of texts of like length, and the larger a block, the better it sorts into such
batches. So the first block is one batch, to answer soon, and later ones grow.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gpg.api.documents import Document
from gpg.api.guiding.writing import write
from gpg.api.model import Model
from gpg.api.notices import Notices
from gpg.api.options import Options
from gpg.api.parts import write_in_parts
from gpg.errors import ConfigError, DataError
from gpg.model.folder import TrainedModel
from gpg.tracing.tracer import Traced
from gpg.tracing.words import Summary

# The most batches in a block.
MOST_BATCHES, MOST_SLOW_BATCHES = 16, 4
BLOCK_CHARACTERS = 2_000_000


class Result(NamedTuple):
    document: Document
    summary: Summary


def blocks(model: Model | None, documents: Iterable[Document], batch_size: int) -> Iterator[list[Document]]:
    most = batch_size * (MOST_SLOW_BATCHES if not model or model.is_slow else MOST_BATCHES)
    block: list[Document] = []
    size, characters = batch_size, 0
    try:
        for document in documents:
            block.append(document)
            characters += len(document.text)
            if len(block) == size or characters > BLOCK_CHARACTERS or document.is_awaited:
                yield block
                block, size, characters = [], min(2 * size, most), 0
    except DataError:  # The rows before a damaged one still get their results.
        yield from filter(None, [block])
        raise
    if block:
        yield block


def summaries(
    model: Model | TrainedModel,
    documents: Iterable[Document],
    options: Options,
    needs_words: bool = True,
    least_read: float = 0,
) -> Iterator[Result]:
    """Bad options are refused at once. Notices are logged when the input has ended.

    A text of which the model reads less than the share `least_read` goes in parts.
    """
    model = _at_work(model)
    least_read = 1 if options.in_parts else least_read
    search = options.search(model)._replace(needs_words=needs_words)
    documents = options.guided(documents, search, model)

    def results() -> Iterator[Result]:
        notices = Notices(model.config.max_source, search.settings.max_length)
        for block in blocks(model, documents, model.searcher.batch_size(search)):
            written = (
                write_in_parts(model, block, search, least_read)
                if least_read
                else write(model, block, search)
            )
            for document, one in zip(block, written, strict=True):
                notices.add(document.text, one)
                yield Result(document, document.as_given(one.result))
        notices.give()

    return results()


def traces(model: Model | TrainedModel, documents: Iterable[Document]) -> Iterator[Result]:
    for document, one in each_traced(_at_work(model), documents):
        yield Result(document, document.as_given(one.result))


def each_traced(model: Model, documents: Iterable[Document]) -> Iterator[tuple[Document, Traced]]:
    """All that the tracer saw of each document's given summary. Spans count in the texts as read."""
    done = 0
    for block in blocks(model, documents, model.config.decode.batch_size):
        if not model.tracer.finds_sources:
            raise ConfigError(
                "trace: this model cannot point, so it can find no word's source. Use gpg or a wrapped model."
            )
        sources, given = [one.text for one in block], [one.summary or "" for one in block]
        yield from zip(block, model.tracer.trace_given(sources, given, done), strict=True)
        done += len(block)


def _at_work(model: Model | TrainedModel) -> Model:
    """What release 211699e registered passes a `TrainedModel` at each request. Its `Model` is kept."""
    if isinstance(model, Model):
        return model
    if "at_work" not in vars(model.network):
        vars(model.network)["at_work"] = Model(model)
    return vars(model.network)["at_work"]
