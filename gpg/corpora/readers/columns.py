"""Which column has which role: source, summary, references, id, date, group or split."""

import re
from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

from gpg.corpora.readers.cells import is_blank, normalised
from gpg.errors import DataError
from gpg.settings.columns import FileSettings

# A column of chat messages holds both the source and the summary.
CHAT_NAMES = ("messages", "conversations", "conversation")
# For each role, groups of usual names. A group counts only where the header has no name of an earlier one.
NAMES = {
    "source": (
        ("source", "article", "document", "text", "body", "description"),
        ("content", "src", "input", "dialogue", "abstract"),
        CHAT_NAMES,
    ),
    "summary": (
        ("summary", "highlights"),
        ("title", "headline"),
        ("abstract", "target", "tgt", "output", "subject"),
        ("references",),
    ),
    "id": (("id",),),
    "references": (("references",),),
    "date": (),
    "group": (),
    "split": (),  # The name `split` counts, but is too weak a sign that a row is a header.
}


class Column(NamedTuple):
    position: int  # In the header.
    path: tuple[str, ...] = ()  # Into a nested value.


class ColumnRoles(NamedTuple):
    roles: dict[str, Column]
    references: tuple[Column, ...] = ()  # Only those that `references_column` names.

    @property
    def columns(self) -> list[Column]:
        return [*self.roles.values(), *self.references]

    @property
    def positions(self) -> set[int]:
        return {column.position for column in self.columns}


def named_columns(settings: FileSettings, role: str) -> list[str]:
    """What the settings give for a role: normalised names, or numbers from 1."""
    given = getattr(settings, f"{role}_column")
    if role == "split" and normalised(given) == "none":
        return []
    return [name for name in map(normalised, given if isinstance(given, tuple) else [given]) if name]


def split_path(name: str, header: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """A dotted name as a column of the header, and the steps from there. A column may have dots itself."""
    steps = [step.strip() for step in name.split(".")]
    for end in range(len(steps), 0, -1):
        if name not in header and ".".join(steps[:end]) in header:
            return ".".join(steps[:end]), tuple(steps[end:])
    return name, ()


def is_number(name: str) -> bool:
    return re.fullmatch(r"[0-9]{1,9}", name) is not None


def column_numbers(settings: FileSettings, needs_summary: bool) -> list[str]:
    """The settings' numbers, if they give every needed column so. Only then can a table lack a header."""
    source = named_columns(settings, "source")
    summaries = named_columns(settings, "summary") + named_columns(settings, "references")
    given = list(chain.from_iterable(named_columns(settings, role) for role in NAMES))
    return given if source and (summaries or not needs_summary) and all(map(is_number, given)) else []


def named_roles(settings: FileSettings, cells: Sequence[object]) -> dict[str, int]:
    """The roles that a row's cells name, with their positions. The more, the more it looks like a header."""
    header = [normalised(cell) if isinstance(cell, str) and len(cell) < 200 else "" for cell in cells]
    roles: dict[str, int] = {}
    for role, groups in NAMES.items():
        given = named_columns(settings, role)
        names = [name for name in given if not is_number(name)] or [*chain.from_iterable(groups)]
        # One cell names one role, though `abstract` and `references` could each have two.
        columns = [split_path(name, header)[0] for name in names]
        found = [header.index(column) for column in columns if column in header]
        if free := [i for i in found if i not in roles.values()]:
            roles[role] = free[0]
    return roles


def choose(
    settings: FileSettings, cells: Sequence[object], place: str, needs_summary: bool, by_split: bool = False
) -> ColumnRoles:
    """Gives each role its column. It never guesses between two names of one group."""
    header = [normalised(cell) for cell in cells]

    def find(name: str) -> list[Column]:
        top, path = split_path(name, header)
        numbered = [Column(int(name) - 1)] if is_number(name) and 0 < int(name) <= len(header) else []
        return [Column(i, path) for i, other in enumerate(header) if other == top] or numbered

    def only(found: list[Column], role: str, name: str) -> Column:
        if len(found) == 1:
            return found[0]
        names = [repr(header[column.position]) for column in found]
        fault = f"the {role} could be {' or '.join(names)}" if found else f"no '{name}' column"
        remedy = f"Set {role}_column to a name, a number or a path such as data.text"
        if len(set(names)) < len(names):
            remedy = "Rename one"
        raise DataError(f"{place}: {fault}; the columns are {_listed(cells)}. {remedy}.")

    def usual(role: str) -> list[Column]:
        groups: Sequence[Sequence[str]] = NAMES[role]
        if role == "split" and settings.split_column is None:
            groups = [["split"]]
        if role == "summary" and references:
            # Beside named references a title is not one more of them, but a column named `summary` is.
            return _usual(groups[:1], header, {*taken, roles["source"]})
        found = _usual(groups, header, {*taken, roles.get("source")})
        if role == "summary" and header[roles["source"].position] in CHAT_NAMES:
            # The chat's answer competes with any other summary, unless the user has chosen the source.
            return found if found and settings.source_column else [Column(roles["source"].position), *found]
        return found

    taken = {column for role in NAMES for name in named_columns(settings, role) for column in find(name)}
    alternatives = named_columns(settings, "references") if needs_summary else []
    references = tuple(only(find(name), "references", name) for name in alternatives)
    roles: dict[str, Column] = {}
    for role in NAMES if needs_summary else ("source", "id"):
        if (role == "references" and references) or (role == "split" and not by_split):
            continue
        if given := named_columns(settings, role):
            roles[role] = only(find(given[0]), role, given[0])
            continue
        found = usual(role)
        needed = role == "source" or (role == "summary" and not references)
        if needed or (len(found) == 1 if not needs_summary else found):
            roles[role] = only(found, role, role)
    return ColumnRoles(roles, references)


def _usual(
    groups: Sequence[Sequence[str]], header: Sequence[str], taken: Collection[Column | None]
) -> list[Column]:
    free = {Column(i): name for i, name in enumerate(header) if Column(i) not in taken}
    found = ([column for column, name in free.items() if name in names] for names in groups)
    return next(filter(None, found), [])


def describe(settings: FileSettings, cells: Sequence[object], chosen: ColumnRoles) -> str:
    """Names the chosen columns, and those that were passed over though their names fit."""

    def label(column: Column) -> str:
        name = cells[column.position]
        if is_blank(name):
            return f"column {column.position + 1}"
        return repr(".".join([str(name).strip()[:40], *column.path]))

    parts = []
    for role, column in chosen.roles.items():
        names = () if named_columns(settings, role) else tuple(chain.from_iterable(NAMES[role]))
        others = [
            label(Column(i))
            for i, cell in enumerate(cells)
            if i not in chosen.positions and normalised(cell).rstrip("0123456789 .-") in names
        ]
        passed_over = f" (not {' or '.join(others)}; {role}_column chooses)" if others else ""
        parts.append(f"{role} {label(column)}{passed_over}")
    if chosen.references:
        parts.append(f"references {' and '.join(map(label, chosen.references))}")
    return ", ".join(parts)


def _listed(cells: Sequence[object]) -> str:
    names = [repr(str(cell).strip()[:40]) for cell in cells if not is_blank(cell)]
    return ", ".join(names[:30]) + (", ..." if len(names) > 30 else "") or "none"
