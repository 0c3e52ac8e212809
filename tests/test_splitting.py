import datetime
import random
from collections import Counter, defaultdict

import pytest

from gpg.corpora.readers.rows import Row
from gpg.corpora.splitting import split_rule
from gpg.errors import DataError
from gpg.settings.columns import FileSettings

ROWS = [
    Row(
        f"a.csv:{i}",
        f"text {i}",
        date=str(datetime.date(2020, 1, 1) + datetime.timedelta(i // 2)),
        group=f"g{i // 8}",
    )
    for i in range(2000)
]
UNGROUPED = [row._replace(group="") for row in ROWS]
BY_DATE = FileSettings(date_column="date")


def splits(rows, columns=None, wanted=("validation", "test")):
    rule = split_rule(columns or FileSettings(), wanted, rows)
    return {row: rule(row) for row in rows}


def test_a_tenth_each_is_held_out():
    sizes = Counter(splits(UNGROUPED).values())
    assert sizes == pytest.approx({"train": 1600, "validation": 200, "test": 200}, abs=40)


def test_a_row_keeps_its_split_as_rows_are_added_and_shuffled():
    assert splits(UNGROUPED[:500]).items() <= splits(random.Random(0).sample(UNGROUPED, 2000)).items()


def test_copies_of_a_source_stay_together():
    copies = [Row("b.csv", f" {row.source.upper()}\n", "other", id="9") for row in UNGROUPED]
    assert list(splits(copies).values()) == list(splits(UNGROUPED).values())


@pytest.mark.parametrize("columns", [FileSettings(), BY_DATE])
def test_only_the_wanted_split_is_made(columns):
    assert set(splits(UNGROUPED, columns, ["validation"]).values()) == {"train", "validation"}


@pytest.mark.parametrize("columns", [FileSettings(), BY_DATE])
def test_a_group_is_never_divided(columns):
    found = defaultdict(set)
    for row, split in splits(ROWS[:-3], columns).items():
        found[row.group].add(split)
    assert set(map(frozenset, found.values())) == {frozenset([s]) for s in ("train", "validation", "test")}


def test_the_newest_rows_are_held_out():
    found = splits(random.Random(0).sample(UNGROUPED, 2000), BY_DATE)
    assert [found[row] for row in UNGROUPED] == ["train"] * 1600 + ["validation"] * 200 + ["test"] * 200


def test_dates_are_compared_as_dates():
    dates = ["2023", "2024/2/9", "2024-02-10T01:00:00+02:00", "2024.2.10 00:30"]
    found = splits([Row("a", date=date) for date in dates], BY_DATE)
    assert list(found.values()) == ["train", "train", "validation", "test"]


@pytest.mark.parametrize("date", ["01/02/2024", "", "2024-13-01", "soon"])
def test_a_doubtful_date_is_refused_with_its_line(date):
    with pytest.raises(DataError, match=f"a.csv:7: '{date}' is not a date.*2024-02-01"):
        splits([Row("a.csv:7", date=date)], BY_DATE)
