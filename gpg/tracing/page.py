"""Lays out explained summaries, and writes them as one self-contained page."""

import os
import unicodedata
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from gpg.errors import ConfigError
from gpg.text.display import environment
from gpg.text.english import is_content
from gpg.text.words import Span
from gpg.tracing.explanation import ExplainedWord
from gpg.tracing.words import Word

# A source word that never gets this share of a summary word's attention is left out of the map.
LEAST_ATTENTION = 0.05
UNREAD_SHOWN = 2000  # Characters.
CUT_NOTE = "This text was cut: the model read only its opening."
# Every release's pages are known by these, so the templates must keep them.
DOCTYPE = b"<!doctype html>"
TITLES = b"<title>Where each word came from</title>", b"<title>Summaries to review</title>"


class Account(NamedTuple):
    """One model's summary of one text."""

    model: str
    words: Sequence[ExplainedWord]
    unmet: Sequence[str] = ()

    def attended(self) -> list[Span]:
        spans = {
            span for one in self.words for span, share in one.attention.items() if share >= LEAST_ATTENTION
        }
        return sorted(spans | self.pointed())

    def attention_map(self) -> list[dict[int, float]]:
        """For each word, its attention by where a source word starts. The page draws the map from this."""
        attended = self.attended()
        return [
            {
                span[0]: round(one.attention[span], 4)
                for span in attended
                if one.attention.get(span, 0) >= 0.005
            }
            for one in self.words
        ]

    def pointed(self) -> set[Span]:
        return {one.word.source_span for one in self.words if one.word.source_span}

    def runs(self) -> list[tuple[str, list[ExplainedWord]]]:
        """The words in runs of one direction. A browser orders buttons as if they had none of their own."""
        own = [_direction(one.word.text) for one in self.words]
        whole = before = next(filter(None, own), "ltr")
        directions = []
        for place, direction in enumerate(own):
            # A number goes on from the word before it. A mark between two directions takes the summary's.
            after = next((own[later] for later in range(place, len(own)) if own[later]), whole)
            goes_on = before == after or any(map(str.isdigit, self.words[place].word.text))
            directions.append(direction or (before if goes_on else whole))
            before = direction or before
        grouped = groupby(zip(directions, self.words, strict=True), key=lambda pair: pair[0])
        return [(direction, [one for _, one in run]) for direction, run in grouped]


def _direction(word: str) -> str | None:
    kinds = (unicodedata.bidirectional(character) for character in word)
    return next(("ltr" if kind == "L" else "rtl" for kind in kinds if kind in ("L", "R", "AL")), None)


class Document(NamedTuple):
    text: str
    accounts: Sequence[Account]
    id: str | None = None
    truncated: bool = False  # For accounts with no attention, which would tell.

    def spelled(self, span: Span) -> str:
        return self.text[span[0] : span[1]]

    def read_until(self) -> int:
        """Where the model that reads furthest stops."""
        ends = (end for account in self.accounts for one in account.words[:1] for _, end in one.attention)
        pointed = max((end for account in self.accounts for _, end in account.pointed()), default=0)
        return max(ends, default=pointed + UNREAD_SHOWN if self.truncated else len(self.text))

    def stretches(self) -> list[tuple[str, Span | None]]:
        """The text up to `read_until`, cut around the words that are attended to. Only those have a span."""
        stretches: list[tuple[str, Span | None]] = []
        done = 0
        for span in sorted({span for account in self.accounts for span in account.attended()}):
            stretches += (self.text[done : span[0]], None), (self.spelled(span), span)
            done = span[1]
        return [*stretches, (self.text[done : self.read_until()], None)]

    def unread(self) -> str:
        rest = self.text[self.read_until() :]
        return rest if len(rest) <= UNREAD_SHOWN else rest[:UNREAD_SHOWN] + " …"

    def is_guided(self) -> bool:
        return any(one.word.guided for account in self.accounts for one in account.words)

    def is_cut(self) -> bool:
        return self.truncated or bool(self.unread().strip())


def deserves_attention(word: Word) -> bool:
    """A changed number or name, or a word with content and no source."""
    return word.relation in ("number", "name") or (word.mode == "generated" and is_content(word.text))


def short_names(models: Sequence[str]) -> list[str]:
    """What a page calls these models: a folder goes by as much of its path's end as tells it apart."""
    folders = [Path(name).resolve() for name in models if Path(name).exists()]
    shared = os.path.commonpath([folder.parent for folder in folders]) if folders else ""
    return [os.path.relpath(Path(name).resolve(), shared) if Path(name).exists() else name for name in models]


def percent(share: float) -> str:
    if share < 0.001:
        return "<0.1%"
    return f"{share:.0%}" if share >= 0.095 else f"{share:.1%}"


def check_replaceable(path: Path) -> None:
    """Refuses a path at which there is anything but an earlier page of ours."""
    if os.path.lexists(path) and not _is_page(path):
        raise ConfigError(f"--html: {path} exists, and is no page that gpgsum wrote. Give another file name.")


def _is_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(1000)
    return head.lstrip().startswith(DOCTYPE) and any(title in head for title in TITLES)


def explanation_page(documents: Sequence[Document], inline: bool = False, left_out: int = 0) -> str:
    """One file that needs no other, and no network."""
    pages = environment("gpg.tracing", html=True)
    pages.filters["percent"] = percent
    pages.tests["loud"] = deserves_attention
    return pages.get_template("explain.html.j2").render(
        documents=documents,
        least=LEAST_ATTENTION,
        cut_note=CUT_NOTE,
        inline=inline,
        left_out=left_out,
        is_guided=any(one.is_guided() for one in documents),
    )
