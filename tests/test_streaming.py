"""Putting a model to work: streams, articles, long texts, options and limits."""

import json
import logging
import os
import pickle
import select
import signal
import subprocess
import sys
import unicodedata
from itertools import count, islice, pairwise

import pandas as pd
import pytest
import toy
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import gpg
from gpg.api import limits
from gpg.api.parts import part_spans
from gpg.cli import app
from gpg.errors import ConfigError, DataError
from gpg.model.folder import TrainedModel
from gpg.text.segments import openings, segment
from gpg.text.tokenizer.learned import LearnedTokenizer

TEXTS = [pair.source for pair in toy.pairs(40, seed=5)]
MILL = "the closure of the old mill"


@pytest.fixture(scope="module")
def model(trained):
    return gpg.load(trained("gpg"))


@pytest.fixture
def command(trained):
    def run(*arguments, **options):
        arguments = [arguments[0], "--model", trained("gpg"), *arguments[1:]]
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options).stdout

    return run


@pytest.fixture
def warnings(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("gpg"), "propagate", True)
    return caplog


def start(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        [sys.executable, "-c", "from gpg.cli import main; main()", *map(str, arguments)],
        text=True,
        env={name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    )


def test_a_stream_reads_little_ahead_and_gives_what_a_list_does(model):
    read = count()
    endless = (TEXTS[number % 40] for number in read)
    first = list(islice(model.stream(endless, batch_size=4), 40))
    assert [one.summary for one in first] == [one.summary for one in model.summarize(TEXTS)]
    assert next(read) <= 64


@pytest.mark.parametrize(
    ("name", "line"), [("summarize", MILL), ("trace", json.dumps({"text": MILL, "summary": "mill closes"}))]
)
def test_a_line_is_answered_while_standard_input_stays_open(trained, name, line):
    with start(name, "--model", trained("gpg"), "--json") as process:
        for _ in range(2):
            print(line, file=process.stdin, flush=True)
            assert select.select([process.stdout], [], [], 60)[0], "No answer in a minute."
            assert json.loads(process.stdout.readline())["summary"] == "mill closes"
        process.stdin.close()
        assert process.wait() == 0


def test_a_short_file_may_be_redirected_to_standard_input(tmp_path, monkeypatch, trained, capsys):
    (tmp_path / "texts.txt").write_text(f"{MILL}\n{MILL}\n")
    with (tmp_path / "texts.txt").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        app(["summarize", "--model", str(trained("gpg"))], standalone_mode=False)
    assert capsys.readouterr().out == "mill closes\n" * 2


def test_ctrl_c_leaves_whole_lines_in_order_and_no_traceback(trained, tmp_path):
    rows = (json.dumps({"id": f"a{number}", "text": TEXTS[number % 40]}) for number in range(20_000))
    (tmp_path / "many.jsonl").write_text("\n".join(rows))
    with start("summarize", "--model", trained("gpg"), "--json", tmp_path / "many.jsonl") as process:
        printed = "".join(process.stdout.readline() for _ in range(50))
        process.send_signal(signal.SIGINT)
        printed, errors = printed + process.stdout.read(), process.stderr.read()
    ids = [json.loads(line)["id"] for line in printed.splitlines()]
    assert printed.endswith("\n") and ids == [f"a{number}" for number in range(len(ids))]
    assert len(ids) < 20_000 and process.returncode == 130 and "Traceback" not in errors


def test_a_result_keeps_its_id_says_that_it_was_cut_and_is_plain_json(model):
    frame = pd.DataFrame({"id": [7, 8], "Text": [MILL, MILL * 40]})
    results = model.summarize(frame.to_dict("records"))
    assert [(one.id, one.truncated) for one in results] == [("7", False), ("8", True)]
    assert [json.loads(json.dumps(one.as_dict())) for one in results] == [one.as_dict() for one in results]
    assert pickle.loads(pickle.dumps(results)) == results
    assert "id" not in model.summarize(frame["Text"])[0].as_dict()


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (pd.DataFrame({"text": [MILL]}), "got a data frame"),
        ({"a": MILL}, "got a dict"),
        (None, "got NoneType"),
        ([{"id": "a1"}], "no 'source' column.*as 'text'"),
        ([MILL, "half \ud83d"], "text 2: character 6 of the text is a lone surrogate"),
        (["a" * (limits.SOURCE_CHARACTERS + 1)], "over the limit of 5,000,000"),
    ],
)
def test_what_is_no_list_of_texts_is_refused_with_the_remedy(model, texts, message):
    with pytest.raises(DataError, match=message):
        model.summarize(texts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_length": -1}, "max_length: got -1"),
        ({"beam_size": 100_000}, "beam_size: got 100000; .* 128"),
        ({"min_length": 100_000}, "min_length: got 100000; .* 4096"),
        ({"n_best": 3, "beam_size": 2}, "n_best 3 is above beam_size 2"),
        ({"n_best": 2, "in_parts": True}, "Leave out n_best"),
        ({"beam": 2}, "beam: unknown key"),
    ],
)
def test_a_bad_option_is_refused_by_name_before_any_text_is_read(model, options, message):
    with pytest.raises(ConfigError, match=message):
        model.stream(count(), **options)


def test_a_summary_past_the_limit_is_refused_by_trace_and_align(model, command, tmp_path):
    long = "mill " * (limits.SUMMARY_WORDS + 1)
    (tmp_path / "pair.jsonl").write_text(json.dumps({"text": MILL, "summary": long}))
    with pytest.raises(DataError, match="5,001 words, over the limit of 5,000"):
        model.trace([MILL], [long])
    with pytest.raises(DataError, match=r"pair\.jsonl:1: the summary has 5,001 words"):
        command("align", tmp_path / "pair.jsonl")


def test_the_best_few_are_ranked_and_each_is_traced(model, command):
    (best,) = model.summarize([MILL], n_best=3, beam_size=5)
    ranked = [best, *best.alternatives]
    assert best.summary == model.summarize([MILL], beam_size=5)[0].summary
    assert len({one.summary for one in ranked}) == 3
    assert [one.score for one in ranked] == sorted((one.score for one in ranked), reverse=True)
    assert all(one.summary[slice(*word.summary_span)] == word.text for one in ranked for word in one.words)
    flags = "summarize", "--n-best", 3, "--beam-size", 5
    assert command(*flags, input=MILL) == "\t".join(one.summary for one in ranked) + "\n"
    assert json.loads(command(*flags, "--json", input=MILL)) == best.as_dict()


def test_the_search_options_do_the_same_in_the_command_and_in_python(model, command):
    def summary(**options):
        flags = [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", value)]
        (result,) = model.summarize([MILL], **options)
        assert command("summarize", *flags, input=MILL) == result.summary + "\n"
        return result.summary.split()

    assert len(summary(length_penalty=10, beam_size=16)) > len(summary(length_penalty=0, beam_size=16))
    words = summary(min_length=8, no_repeat_ngram=1, batch_size=1)
    assert len(words) == len(set(words)) > 2


def test_the_models_own_minimum_yields_to_a_short_source_and_one_asked_for_does_not(trained, tmp_path):
    own = TrainedModel.load(trained("gpg"))
    decode = own.config.decode.model_copy(update={"min_length": 7, "max_length": 12})
    own._replace(config=own.config.model_copy(update={"decode": decode})).save(tmp_path / "model")
    model, short = gpg.load(tmp_path / "model"), "the closure of the mill"
    for_short, for_long = model.summarize([short, f"{MILL} {MILL}"])
    assert for_short.summary == "mill closes" and len(for_long.words) > 2
    assert len(model.summarize([short], min_length=7)[0].words) > 2


def test_each_file_of_a_folder_is_one_document_named_by_its_file(command, model, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbfthe closure of\r\nthe old mill\r\n")
    (tmp_path / "old" / "b.md").write_text("the growth\nof the bank\n\nthe bank\n")
    (tmp_path / ".DS_Store").write_bytes(b"\xff\x00\x01")
    results = [
        json.loads(line) for line in command("summarize", "--per-file", "--json", tmp_path).splitlines()
    ]
    assert [one["id"] for one in results] == ["a.txt", "old/b.md"]
    assert results[0]["summary"] == "mill closes"
    assert results[0]["words"][0]["source_span"] == [MILL.index("mill"), len(MILL)]
    assert command("summarize", "--per-file", tmp_path / "a.txt") == "mill closes\n"
    (tmp_path / "pairs.csv").write_text("text,summary\na,b\n")
    with pytest.raises(DataError, match=r"pairs\.csv: a table or records"):
        command("summarize", "--per-file", tmp_path)


def test_articles_that_are_read_by_the_line_get_a_hint(command, tmp_path, warnings):
    (tmp_path / "lines.txt").write_text("\n".join(TEXTS[:3]))
    command("summarize", tmp_path / "lines.txt")
    assert "--per-file" not in warnings.text
    (tmp_path / "wrapped.txt").write_text("The closure of\nthe old mill.\n")
    assert len(command("summarize", tmp_path / "wrapped.txt").splitlines()) == 2
    assert "--per-file" in warnings.text
    with pytest.raises(DataError, match="--per-file"):
        command("summarize", tmp_path)


def test_a_long_text_is_summarized_in_parts_with_spans_into_the_whole(model, trained):
    text = " ".join(f"{one.replace(' of ', chr(10) + 'of ')}." for one in TEXTS[:12])
    spans = part_spans(TrainedModel.load(trained("gpg")), text)
    (whole,), parts = model.summarize([text], in_parts=True), model.summarize([text[a:b] for a, b in spans])
    assert len(spans) > 2 and all(text[end - 1] == "." for _, end in spans)
    assert whole.summary.split("\n") == [one.summary for one in parts] and not whole.truncated
    assert all(whole.summary[slice(*word.summary_span)] == word.text for word in whole.words)
    copied = [word for word in whole.words if word.mode == "copied"]
    assert all(text[slice(*word.source_span)] == word.text for word in copied)
    assert copied[-1].source_span[0] >= spans[-1][0]
    assert model.summarize([MILL, ""], in_parts=True) == model.summarize([MILL, ""])


def test_a_file_of_which_the_model_reads_under_half_goes_in_parts_by_default(command, model, tmp_path):
    prose = [" ".join([MILL + "."] * count) for count in range(1, 40)]
    half = sum(len(ids) <= 2 * model._model.config.max_source for ids in model._model.tokenizer.ids(prose))
    texts = {"half.txt": prose[half - 1], "more.txt": prose[half]}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)

    def results(*flags):
        return [json.loads(line) for line in command("summarize", "--json", *flags).splitlines()]

    def cut(*flags):
        return [one["truncated"] for one in results("--per-file", tmp_path, *flags)]

    assert cut() == [True, False]
    assert cut("--in-parts") == cut("--in-parts", "--exact") == [False, False]
    assert cut("--no-in-parts") == cut("--exact") == cut("--n-best", 2) == [True, True]
    assert results(tmp_path / "more.txt")[0]["truncated"]
    _, in_parts = results("--per-file", tmp_path)
    assert in_parts == results("--per-file", "--in-parts", tmp_path)[1]

    parts = len(in_parts["summary"].splitlines())
    explained = command("explain", "--per-file", tmp_path)
    assert explained.count("more.txt, part ") == parts > 1 and "half.txt, part" not in explained
    assert ", part " not in command("explain", "--per-file", "--no-in-parts", tmp_path)


PROSE = st.lists(
    st.sampled_from([*MILL.split(), ". ", "\n", "\n\n", " " * 300, "é", "x" * 200]), max_size=120
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(words=PROSE)
def test_parts_leave_out_nothing_and_an_opening_is_the_head_of_the_whole_text(model, words):
    trained, text = model._model, " ".join(words)
    edges = [0, *(edge for span in part_spans(trained, text) for edge in span), len(text)]
    assert all(first <= second for first, second in pairwise(edges))
    assert not "".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)).strip()
    (opening,), (whole,) = openings(trained.tokenizer, [text], 9), segment(trained.tokenizer, [text])
    assert (opening.read.ids, opening.truncated) == (whole.ids[:9], len(whole.ids) > 9)
    assert opening.read.spans == whole.head(9).spans


def test_only_the_opening_of_a_long_text_is_tokenized(model, monkeypatch):
    sizes, encode = [], LearnedTokenizer.encode
    monkeypatch.setattr(
        LearnedTokenizer, "encode", lambda *given: sizes.extend(map(len, given[1])) or encode(*given)
    )
    assert model.summarize([f"{MILL} " * 100_000])[0].truncated
    assert 0 < sum(sizes) < 2000


@pytest.mark.parametrize("learned", ["NFC", "NFD"])
def test_both_encodings_of_an_accent_are_read_as_the_vocabulary_has_it(learned):
    tokenizer = LearnedTokenizer.train([unicodedata.normalize(learned, "le café fermé")] * 9, 400, True)
    texts = [unicodedata.normalize(form, "Café fermé") for form in ("NFC", "NFD")]
    composed, decomposed = segment(tokenizer, texts)
    assert composed.ids == decomposed.ids and len(composed.ids) == 2
    assert decomposed.words() == texts[1].split()


def test_texts_that_look_the_same_get_the_same_summary(model):
    texts = [unicodedata.normalize(form, "é the closure of the old mill é") for form in ("NFC", "NFD")]
    results = model.summarize(texts, min_length=8)
    assert results[0].summary == results[1].summary
    pointed = [
        [
            unicodedata.normalize("NFC", text[slice(*word.source_span)])
            for word in one.words
            if word.source_span
        ]
        for text, one in zip(texts, results, strict=True)
    ]
    assert pointed[0] == pointed[1] != []


def test_control_characters_never_reach_the_terminal(capsys):
    from gpg.cli.streams import print_results

    result = gpg.Summary("mill \x1b[2J\x9b \u202e closes", id="\x1b]0;x\x07")
    for as_json in (False, True):
        print_results([(None, result)], as_json)
    plain, as_json = capsys.readouterr().out.splitlines()
    assert plain.isprintable() and as_json.isprintable() and json.loads(as_json) == result.as_dict()


@pytest.mark.parametrize("whole", ["2015-16", "COVID-19", "5%", "O'Neill"])
@pytest.mark.parametrize("filler", ["mill ", "工厂"])
def test_an_overlong_sentence_is_not_cut_inside_a_number_or_a_name(model, whole, filler):
    for before in range(model._model.config.max_source):
        text = filler * before + whole + " " + filler * 40
        start = text.index(whole)
        assert not [end for _, end in part_spans(model._model, text) if start < end < start + len(whole)]
