import logging

import numpy as np
import pytest
import toy

from gpg.errors import DataError
from gpg.files import path_hash, read_json
from gpg.settings.schema import ENGLISH, MULTILINGUAL, PrepareSettings
from gpg.text.pairs import Pair, split_file, write_pairs
from gpg.text.store import END
from gpg.text.tokenizer import load_tokenizer
from gpg.training.prepare.prepare import prepare_corpus
from gpg.training.prepare.prepared import Prepared
from gpg.training.prepare.survey import survey

SETTINGS = PrepareSettings(vocabulary_size=400, max_source=6, max_summary=3)


def prepare(folder, settings=SETTINGS, tokenizer=None, **splits):
    (folder / "raw").mkdir(parents=True)
    splits = {"validation": [("held out", "out")], "test": [("kept apart", "apart")]} | splits
    for split, rows in splits.items():
        write_pairs(split_file(folder / "raw", split), (Pair(str(i), *row) for i, row in enumerate(rows)))
    prepare_corpus(folder / "raw", folder / "out", settings, tokenizer)
    return Prepared.open(folder / "out")


def test_empty_repeated_and_leaked_training_rows_are_dropped_and_counted_and_test_rows_stay(tmp_path):
    train = [
        ("a b", "a"),
        ("A  b", "a"),
        ("a b", "b"),
        (" ", "x"),
        ("x", ""),
        ("Held out", "y"),
        ("kept apart", "z"),
    ]
    prepared = prepare(
        tmp_path, train=train, test=[("kept apart", "apart"), ("", "no source"), ("no summary", "")]
    )
    assert [pair.id for pair in prepared.text("train")] == ["0", "2"]
    assert read_json(prepared.folder / "prepared.json")["dropped"] == {"empty": 2, "repeated": 1, "leaked": 2}
    assert prepared.tokens("test").size == prepared.pairs["test"] == 3


def test_a_source_in_both_validation_and_test_leaves_validation(tmp_path):
    shared = [("Kept  apart", "x"), ("", "no source")]
    prepared = prepare(tmp_path, train=[("a", "b")], validation=[*shared, ("held out", "y")], test=shared)
    assert [pair.id for pair in prepared.text("validation")] == ["1", "2"]
    assert prepared.tokens("validation").size == prepared.tokens("test").size == 2
    assert read_json(prepared.folder / "prepared.json")["dropped"]["in both validation and test"] == 1


def test_no_training_pair_left_is_an_error_and_leaves_nothing(tmp_path):
    with pytest.raises(DataError, match=r"no train pairs are left \(dropped: 1 leaked\)"):
        prepare(tmp_path, train=[("held out", "x")])
    assert [path.name for path in tmp_path.iterdir()] == ["raw"]


def test_sources_and_training_summaries_are_cut_but_references_never(tmp_path):
    long = ("a b c d e f g h i", "a b c d e")
    prepared = prepare(tmp_path, train=[long], test=[(long[0] + " a", long[1])])
    train, test = prepared.tokens("train"), prepared.tokens("test")
    sides = train.sources, train.targets, test.sources, test.targets
    assert [side.lengths().tolist() for side in sides] == [[7], [4], [7], [6]]
    assert all(side.values[-1] == END for side in sides)


def test_the_vocabulary_comes_from_training_data_alone(tmp_path):
    train = [("a b", "a")]
    first = prepare(tmp_path / "1", train=train)
    second = prepare(tmp_path / "2", train=train, test=[("zebra zebra zebra", "zebra")])
    assert load_tokenizer(first.folder).pieces() == load_tokenizer(second.folder).pieces()


def test_preparing_twice_gives_the_same_bytes(tmp_path):
    train = [(pair.source, pair.summary) for pair in toy.pairs(50)]
    assert path_hash(prepare(tmp_path / "1", train=train).folder) == path_hash(
        prepare(tmp_path / "2", train=train).folder
    )


def test_a_tokenizer_of_another_script_is_kept_with_a_warning(tmp_path, prepared, caplog):
    with caplog.at_level(logging.WARNING):
        other = prepare(
            tmp_path,
            tokenizer=load_tokenizer(prepared.folder),
            train=[("мельница закрылась вчера", "мельница")],
        )
    assert load_tokenizer(other.folder).pieces() == load_tokenizer(prepared.folder).pieces()
    assert "does not fit this text" in caplog.text


def test_pretrained_embeddings_give_every_piece_a_row_of_its_own(tmp_path, tiny_bert, caplog):
    train = [(pair.source + ", now, ok ,", pair.summary) for pair in toy.pairs(100)]
    settings = PrepareSettings(vocabulary_size=500, embeddings=str(tiny_bert))
    prepared = prepare(tmp_path / "fits", settings, train=train)
    table = prepared.pretrained()
    assert len(np.unique(table, axis=0)) == len(table) == len(load_tokenizer(prepared.folder))
    assert table[:, :4].var() > table[:, -4:].var()
    assert "does not fit" not in caplog.text
    prepare(tmp_path / "foreign", settings, train=[("мельница закрылась вчера", "мельница")])
    assert "multilingual" in caplog.text


def test_an_encoder_that_cannot_be_loaded_is_one_line(tmp_path):
    with pytest.raises(DataError, match=r"prepare\.embeddings: cannot load") as caught:
        prepare(tmp_path, PrepareSettings(embeddings=str(tmp_path)), train=[("a", "a")])
    assert "\n" not in str(caught.value)


def test_the_survey_suits_language_lengths_and_size(tmp_path):
    def chosen(pairs):
        return survey(tmp_path / "train", write_pairs(tmp_path / "train", pairs))

    few, more = chosen(toy.pairs(200)), chosen(toy.pairs(3000))
    russian = chosen([Pair("1", "старая мельница закрылась " * 30, "мельница закрылась " * 10)])
    assert (few["align"]["encoder"], russian["align"]["encoder"]) == (ENGLISH, MULTILINGUAL)
    assert few["train"]["batch_size"] < more["train"]["batch_size"]
    assert few["train"]["epochs"] > more["train"]["epochs"]
    assert few["prepare"]["max_source"] < 90 < russian["prepare"]["max_source"]
    assert few["decode"]["no_repeat_ngram"] == 1 < russian["decode"]["no_repeat_ngram"]


def test_from_20_000_pairs_the_embeddings_learn_and_the_search_trusts_the_model(tmp_path):
    def chosen(ending, pairs):
        titles = [f"mill closes {' '.join(map(str, range(number % 9)))} {ending}" for number in range(1000)]
        write_pairs(tmp_path / "train", [Pair("", "the closure of the old mill", title) for title in titles])
        return survey(tmp_path / "train", pairs)

    small, medium = chosen("today", 19_999), chosen("today", 20_000)
    assert small["model"]["freeze_embeddings"] and not medium["model"]["freeze_embeddings"]
    assert medium["decode"]["min_length"] < small["decode"]["min_length"]
    assert medium["decode"]["no_repeat_words"] and "no_repeat_words" not in small["decode"]
    assert not chosen("mill", 20_000)["decode"]["no_repeat_words"]
