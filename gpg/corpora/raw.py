"""Turns a corpus, known or the user's own, into the three files that the pipeline starts from."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

from gpg.corpora import news
from gpg.corpora.hosted import HOSTED, OFFICIAL_COUNTS, count_fault, hosted_parts
from gpg.corpora.readers import UNSPLIT, log_reading, no_rows, numbered_pairs, open_parts
from gpg.corpora.readers.rows import Part, Reading, Row
from gpg.corpora.splitting import Rule, marked_split, split_rule
from gpg.errors import DataError
from gpg.files import new_folder, write_manifest
from gpg.progress import progress_bar
from gpg.settings.columns import FileSettings
from gpg.settings.schema import DownloadSettings
from gpg.text.pairs import SPLITS, split_file

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MANIFEST = "corpus.json"
CITATIONS = {"news": news.CITATION} | {name: corpus.citation for name, corpus in HOSTED.items()}


def prefetch(name: str) -> None:
    """Downloads and verifies a known corpus, and writes nothing outside the cache."""
    _open(name, None, Reading())


def write_corpus(
    name: str, folder: Path, path: str | None, columns: FileSettings, limits: DownloadSettings
) -> None:
    """Writes train, validation and test as JSON Lines, and a manifest of what was read."""
    caps = {"train": limits.max_train, "validation": limits.max_evaluation, "test": limits.max_evaluation}
    # A capped run is a trial, for which a local sample will do.
    official = None if path and any(caps.values()) else OFFICIAL_COUNTS.get(name)
    reading = Reading(columns, needs_every_shard=name not in HOSTED, by_split=True)
    parts = _open(name, path, reading)
    made, rule = ([], None) if official else _hold_out(name, path, parts, reading)
    with new_folder(folder) as temporary:
        counts, written = _write_splits(temporary, parts, rule, caps, reading)
        if official and (fault := count_fault(name, counts)):
            raise DataError(
                f"{path or name}: not the whole of {name}: {fault}. Complete the copy. To use a sample, "
                "give it another corpus name, or cap it with download.max_train."
            )
        if not any(counts.values()):
            raise no_rows(path or name, reading)
        manifest = {
            "name": name,
            "counts": counts,
            "written": written,
            "official_counts": official,
            "capped": written != counts,
            "made_splits": made,
            "skipped": dict(sorted((+reading.skipped).items())),
            "citation": CITATIONS.get(name),
        }
        if columns.source_column and (columns.summary_column or columns.references_column):
            manifest["columns_named"] = True
        if reading.notes:
            manifest["read_as"] = list(dict.fromkeys("; ".join(notes) for notes in reading.notes.values()))
        write_manifest(temporary / MANIFEST, FORMAT_VERSION, manifest)
    log_reading(name, reading)
    if made:
        log.info("%s: held out %s from the training rows.", name, " and ".join(made))
    elif columns.date_column or columns.group_column:
        log.info("%s: it has all three splits, so date_column and group_column are not used.", name)
    log.info("%s: %s pairs.", name, ", ".join(f"{written[split]:,} {split}" for split in SPLITS))


def _open(name: str, path: str | None, reading: Reading) -> dict[str, Part]:
    if name == "news":
        return news.news_parts(Path(path).expanduser() if path else news.fetch_wheel(), reading)
    if path:
        parts = open_parts(path, reading)
        return {"train": parts[UNSPLIT]} if UNSPLIT in parts else parts
    if name in HOSTED:
        return hosted_parts(name, reading)
    raise DataError(
        f"params.yaml: corpora: '{name}' is none of {', '.join(CITATIONS)}. "
        f"If it is your own, add -S ++files.{name}=PATH."
    )


def _hold_out(
    name: str, path: str | None, parts: Mapping[str, Part], reading: Reading
) -> tuple[list[str], Rule | None]:
    """The splits that neither the files nor a split column give, and the rule that takes them from train."""

    def rows() -> Iterator[Row]:
        return filter(None, parts["train"].rows())

    skipped, given = reading.skipped.copy(), set(parts)
    if "train" in parts and next(rows(), Row("")).split is not None:
        given = (given - {"train"}) | {marked_split(row) or "train" for row in rows()}
    if "train" not in given:
        raise DataError(
            f"{path}: has no training split. Add a file named like train.csv, or rows whose split is train. "
            f"To have it split anew, set files.{name} to one file, and any split_column to none."
        )
    made = [split for split in SPLITS if split not in given]
    training = (row for row in rows() if marked_split(row) in (None, "train"))
    rule = split_rule(reading.columns, made, training) if made else None
    reading.skipped = skipped  # They are counted when the rows are written.
    return made, rule


def _write_splits(
    folder: Path,
    parts: Mapping[str, Part],
    rule: Rule | None,
    caps: Mapping[str, int | None],
    reading: Reading,
) -> tuple[dict[str, int], dict[str, int]]:
    """The rows that each split has, and the rows written. `rule` deals out the training rows."""
    counts, written = dict.fromkeys(SPLITS, 0), dict.fromkeys(SPLITS, 0)
    with ExitStack() as stack:
        files = {
            split: stack.enter_context(split_file(folder, split).open("w", encoding="utf-8", newline="\n"))
            for split in SPLITS
        }
        for given, part in parts.items():
            for pair, row in progress_bar(given, "row", iterable=numbered_pairs(part, reading)):
                split = _split_of(row, given, rule)
                counts[split] += 1
                if written[split] != caps[split]:
                    files[split].write(pair.to_json() + "\n")
                    written[split] += 1
                elif part.size and (given != "train" or (rule is None and row.split is None)):
                    counts[split] = part.size()
                    break
    return counts, written


def _split_of(row: Row, of_file: str, rule: Rule | None) -> str:
    split = marked_split(row) or of_file
    if of_file not in ("train", split):
        raise DataError(
            f"{row.place}: its split is {split}, but its file holds the {of_file} split. "
            "Move the row, or set split_column to none."
        )
    return rule(row) if rule and split == "train" else split
