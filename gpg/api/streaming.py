"""Results in the order of their documents, a block at a time, so that memory does not grow with the input.

A model is quickest on batches of texts of like length, and the larger a block, the better it sorts into such
batches. So the first block is one batch, to answer soon, and later ones grow.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from gpg.api.documents import Document
from gpg.api.options import Options
from gpg.inference.notices import Notices
from gpg.inference.parts import write_in_parts
from gpg.inference.tracing import trace_given
from gpg.inference.writing import write
from gpg.model.folder import TrainedModel
from gpg.tracing.words import Summary

# The most batches in a block. A transformer takes seconds for each.
LSTM_BATCHES, TRANSFORMER_BATCHES = 16, 4
BLOCK_CHARACTERS = 2_000_000

# Whether the input has more to give at once. Whoever writes to a pipe may be waiting for an answer.
MoreIsReady = Callable[[], bool]


class Result(NamedTuple):
    document: Document
    summary: Summary


def always() -> bool:
    return True


def blocks(
    model: TrainedModel, documents: Iterable[Document], batch_size: int, more_is_ready: MoreIsReady = always
) -> Iterator[list[Document]]:
    most = batch_size * (TRANSFORMER_BATCHES if model.config.architecture else LSTM_BATCHES)
    block: list[Document] = []
    size, characters = batch_size, 0
    for document in documents:
        block.append(document)
        characters += len(document.text)
        if len(block) == size or characters > BLOCK_CHARACTERS or not more_is_ready():
            yield block
            block, size, characters = [], min(2 * size, most), 0
    if block:
        yield block


def summaries(
    model: TrainedModel,
    documents: Iterable[Document],
    options: Options,
    more_is_ready: MoreIsReady = always,
    needs_words: bool = True,
    least_read: float = 0,
) -> Iterator[Result]:
    """Bad options are refused at once. Notices are logged when the input has ended.

    A text of which the model reads less than the share `least_read` goes in parts.
    """
    least_read = 1 if options.in_parts else least_read
    search = options.search(model)._replace(needs_words=needs_words)

    def results() -> Iterator[Result]:
        notices = Notices(model, search.settings)
        for block in blocks(model, documents, search.settings.batch_size, more_is_ready):
            texts = [one.text for one in block]
            written = (
                write_in_parts(model, texts, search, least_read)
                if least_read
                else write(model, texts, search)
            )
            for document, one in zip(block, written, strict=True):
                notices.add(document.text, one)
                yield Result(document, document.as_given(one.result))
        notices.give()

    return results()


def traces(
    model: TrainedModel, documents: Iterable[Document], more_is_ready: MoreIsReady = always
) -> Iterator[Result]:
    done = 0
    for block in blocks(model, documents, model.config.decode.batch_size, more_is_ready):
        traced = trace_given(model, [one.text for one in block], [one.summary or "" for one in block], done)
        for document, one in zip(block, traced, strict=True):
            yield Result(document, document.as_given(one.result))
        done += len(block)
