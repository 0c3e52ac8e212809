import gzip
import json
import logging
from pathlib import Path

import pytest

from gpg.errors import DataError
from gpg.evaluation import score
from gpg.evaluation.metrics import score_summaries
from gpg.evaluation.score import score_files
from gpg.settings.columns import FileSettings
from gpg.text.pairs import Pair

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the published outputs in ../shared/data")

PREDICTIONS = ["Zürich mill closes", "rain floods the town", "team wins cup"]
REFERENCES = ["Mill in Zürich closed", "town flooded by rain", "team wins the cup"]
PERFECT = pytest.approx({"rouge1": 100, "rouge2": 100, "rougeL": 100})


def lines(texts):
    return "".join(f"{text}\n" for text in texts)


def objects(rows):
    return lines(json.dumps(row, ensure_ascii=False) for row in rows)


def with_ids(texts, ids="abc"):
    return objects({"id": key, "summary": text} for key, text in zip(ids, texts, strict=False))


@pytest.fixture
def run(tmp_path):
    def run(predictions, references, suffix=".txt", encode=str.encode, **columns):
        files = tmp_path / f"predictions{suffix}", tmp_path / f"references{suffix}"
        for file, text in zip(files, (predictions, references), strict=True):
            file.write_bytes(encode(text))
        return score_files(*files, FileSettings(**columns))

    return run


@pytest.fixture
def expected():
    figures, _ = score_summaries([Pair("", "", text) for text in REFERENCES], PREDICTIONS)
    return pytest.approx({name: figures[name] for name in ("rouge1", "rouge2", "rougeL")})


def test_files_score_as_in_the_pipeline_and_alike_each_time(run, expected):
    assert (
        run(lines(PREDICTIONS), lines(REFERENCES)) == run(lines(PREDICTIONS), lines(REFERENCES)) == expected
    )


def test_json_lines_are_paired_by_id(run, expected):
    assert run(with_ids(PREDICTIONS[::-1], [3, 2, 1]), with_ids(REFERENCES, "123"), ".jsonl") == expected


def test_a_file_without_ids_is_paired_by_position(run, expected):
    assert run(lines(PREDICTIONS), with_ids(REFERENCES)) == expected
    assert run(objects({"summary": text} for text in PREDICTIONS), with_ids(REFERENCES), ".jsonl") == expected


@pytest.mark.parametrize(("form", "suffix"), [(lines, ".txt"), (with_ids, ".jsonl"), (with_ids, ".json")])
@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"{text}\n \n".encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace('"id"', '"ID"').replace('"summary"', '"Summary"').encode(),
    ],
    ids=["bom", "utf-16", "crlf", "blank-end", "no-last-newline", "key-case"],
)
def test_files_as_people_save_them_score_alike(run, expected, form, suffix, encode):
    assert run(form(PREDICTIONS), form(REFERENCES), suffix, encode) == expected


def test_gzipped_files_score_alike(run, expected):
    files = with_ids(PREDICTIONS), with_ids(REFERENCES)
    assert run(*files, ".jsonl.gz", lambda text: gzip.compress(text.encode())) == expected


def test_identical_texts_in_other_scripts_score_100(run):
    text = lines(["今天北京下雨。", "आज दिल्ली में बारिश हुई।", "В Москве идёт дождь."])
    assert run(text, text) == PERFECT


def test_sentences_within_a_line_may_come_in_any_order(run):
    assert run("c d . a b .\n", "a b . c d .\n")["rougeL"] == 100


def test_references_are_never_cut(run):
    reference = " ".join(f"w{i}" for i in range(1999))
    assert run("w1998\n", reference)["rouge1"] == pytest.approx(200 / 2000)


@pytest.mark.parametrize("first", [{}, {"summary": "mill shuts"}])
def test_the_best_of_several_references_counts(run, first):
    references = objects([{"id": "a", **first, "references": ["mill shuts", "plant closes"]}])
    assert run(with_ids(["plant closes"]), references, ".jsonl") == PERFECT


def test_references_kept_beside_a_prediction_are_not_scored_as_it(run):
    predictions = objects([{"id": "a", "summary": "", "references": ["mill shuts"]}])
    assert run(predictions, with_ids(["mill shuts"]), ".jsonl")["rouge1"] == 0


def test_an_empty_last_prediction_scores_zero_with_a_notice(run, caplog, monkeypatch):
    monkeypatch.setattr(score.log, "handlers", [caplog.handler])
    with caplog.at_level(logging.WARNING):
        assert run("a b\n\n\n", "a b\nc d\n")["rouge1"] == 50
    assert "predictions.txt:2: no words" in caplog.text


@pytest.mark.parametrize(
    ("predictions", "fault"),
    [
        (with_ids(PREDICTIONS, "ac"), "no prediction for 1 of 3 ids, first 'b'"),
        (with_ids(PREDICTIONS, "aba"), "predictions.txt:3: id 'a' is also at .*predictions.txt:1"),
        (with_ids(PREDICTIONS, "abz"), "predictions.txt:3: id 'z' has no reference"),
        (with_ids(PREDICTIONS, ["a", None, "c"]), "predictions.txt:2: no id"),
        (lines(PREDICTIONS[:2]), "2 predictions, but .* has 3 references"),
        (lines(["summary", *PREDICTIONS]), "4 predictions, but .* has 3 references"),
        ("", "0 predictions"),
        (objects([{"id": "a", "output": "x"}]), "no 'summary' key; found .'id', 'output'"),
        (with_ids(PREDICTIONS)[:-9], "predictions.txt:3: not valid JSON"),
    ],
)
def test_predictions_that_do_not_match_are_refused(run, predictions, fault):
    with pytest.raises(DataError, match=fault):
        run(predictions, with_ids(REFERENCES))


def test_unusable_references_are_refused(run):
    with pytest.raises(DataError, match="holds no references"):
        run("a\n", "\n")
    with pytest.raises(DataError, match="a table, not a line file"):
        run("id,summary\n1,a\n", "id,summary\n1,b\n", ".csv")


def test_references_may_be_in_a_named_list_or_in_several_keys(run):
    references = objects([{"title": "x", "tldr": ["mill shuts", "plant closes"], "more": "jobs go"}] * 2)
    assert run("plant closes\njobs go\n", references, references_column=["tldr", "more"]) == PERFECT
    with pytest.raises(DataError, match="or set --references-column"):
        run("a\nb\n", references)


RESULTS = [{"reference": "mill shuts today", "summary": "mill closes"}, {"reference": "a b", "summary": "c"}]


def test_a_column_is_never_scored_against_itself(run, tmp_path):
    predictions = lines(row["summary"] for row in RESULTS)
    apart = run(predictions, lines(row["reference"] for row in RESULTS))
    named = FileSettings(references_column="reference")
    file = tmp_path / "results.jsonl"
    file.write_text(objects(RESULTS))
    assert score_files(file, file, named) == apart != PERFECT
    assert score_files(tmp_path / "predictions.txt", file, named, against=file)["against"] == apart
    for copy in (predictions, objects(RESULTS)):
        assert run(copy, objects(RESULTS), references_column="reference") == apart
    for columns in (FileSettings(), FileSettings(references_column=["reference", "summary"])):
        with pytest.raises(DataError, match="scored against itself"):
            score_files(file, file, columns)
    file.write_text(objects({"summary": row["summary"], "references": [row["reference"]]} for row in RESULTS))
    assert score_files(file, file) == apart


def test_a_summary_that_is_no_prediction_stays_a_reference_beside_named_ones(run):
    assert run("mill closes\na b\n", objects(RESULTS), references_column="reference") == PERFECT


def test_a_stray_carriage_return_shifts_no_summary(run):
    assert run("a b\rc d\ne f\ng h\n", "a b c d\ne f\ng\rh\n") == PERFECT


def test_a_line_that_is_blank_in_both_files_is_no_document(run, expected):
    assert run("\n\n".join(PREDICTIONS), "\n \n".join(REFERENCES)) == expected
    with pytest.raises(DataError, match=r"An empty line, as at .*predictions\.txt:2"):
        run("\n\n".join(PREDICTIONS), lines(REFERENCES))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("id\tsummary\n1\ta\n", ":1: a header"),
        ("Summary\na\n", ":1: a header"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS"),
        ("a " * (score.MAX_WORDS + 1), ":1: over the limit of 50,000 words"),
    ],
    ids=["table", "heading", "pointer", "long"],
)
def test_files_that_match_but_hold_no_summaries_are_refused(run, text, fault):
    with pytest.raises(DataError, match=fault):
        run(text, text)


def compare(folder, *texts):
    files = [folder / name for name in ("ours.txt", "theirs.txt", "references.txt")]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text)
    return score_files(files[0], files[2], against=files[1]), files


def test_a_comparison_keeps_each_systems_scores_and_tests_their_difference(tmp_path):
    ids = range(40)
    references = [f"w{i} x y z" for i in ids]
    ours, theirs = [f"w{i} x y" for i in ids], [f"w{i} x" if i % 2 else "q" for i in ids]
    texts = lines(ours), with_ids(theirs[::-1], ids[::-1]), with_ids(references, ids)
    found, files = compare(tmp_path, *texts)
    assert score_files(files[0], files[2]).items() <= found.items()
    assert found["against"] == score_files(files[1], files[2])
    for name, lead in found["difference"].items():
        assert lead["value"] == pytest.approx(found[name] - found["against"][name])
        assert 0 < lead["low"] < lead["value"] < lead["high"] and lead["p"] < 0.05


def test_a_system_does_not_differ_from_itself(tmp_path):
    found, _ = compare(tmp_path, lines(PREDICTIONS * 10), lines(PREDICTIONS * 10), lines(REFERENCES * 10))
    assert found["difference"]["rouge1"] == {"value": 0, "low": 0, "high": 0, "p": 1}


def test_too_few_documents_get_no_interval(tmp_path):
    found, _ = compare(tmp_path, lines(REFERENCES), lines(PREDICTIONS), lines(REFERENCES))
    assert found["difference"]["rouge1"]["value"] > 0
    assert [found["difference"]["rouge1"][key] for key in ("low", "high", "p")] == [None] * 3


@needs_data
@pytest.mark.slow
def test_published_cnndm_outputs_get_their_published_scores():
    outputs = DATA / "outputs" / "cnndm_pointer_gen_coverage.jsonl.gz"
    scores = score_files(outputs, DATA / "cnndm" / "official_test.jsonl.gz")
    assert scores == pytest.approx({"rouge1": 39.24, "rouge2": 17.22, "rougeL": 36.15}, abs=0.1)


@needs_data
def test_published_xsum_outputs_get_their_published_scores():
    scores = score_files(DATA / "outputs" / "xsum_ptgen.txt", DATA / "outputs" / "xsum_references.txt")
    assert scores == pytest.approx({"rouge1": 29.70, "rouge2": 9.21, "rougeL": 23.24}, abs=0.5)
