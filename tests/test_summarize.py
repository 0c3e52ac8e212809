"""The Python API, the model folder and the command line."""

import json
import logging
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import toy

import gpg
from gpg.api.model import Model
from gpg.decoding import searcher
from gpg.files import read_json, write_json
from gpg.settings.schema import DecodeSettings
from gpg.text.tokenizer import LearnedTokenizer, load_tokenizer
from gpg.text.words import words

TEXT = "the closure of the old mill"
GPGSUM = [sys.executable, "-c", "from gpg.cli import main; main()"]


def gpgsum(*arguments, text=None, cwd=None):
    return subprocess.run(
        [*GPGSUM, *map(str, arguments)], input=text, capture_output=True, encoding="utf-8", cwd=cwd
    )


@pytest.fixture
def copy(trained, tmp_path):
    return Path(shutil.copytree(trained("gpg"), tmp_path / "model"))


def test_a_folder_alone_gives_the_same_output_in_a_new_process_with_blank_lines_in_place(trained, copy):
    texts = [TEXT, "", "the Growth of the  busy BANK", "  ", "the revival of the local school"]
    done = gpgsum("summarize", "--model", "model", "--json", text="\n".join(texts) + "\n", cwd=copy.parent)
    printed = [json.loads(line) for line in done.stdout.splitlines()]
    assert [row["summary"] for row in printed] == ["mill closes", "", "BANK grows", "", "school revives"]
    assert [row["summary"] for row in printed] == [
        found.summary for found in gpg.load(trained("gpg")).summarize(texts)
    ]
    assert printed[2]["words"][0].keys() == {
        "text",
        "mode",
        "source_span",
        "probability",
        "summary_span",
        "support",
    }


def test_a_table_with_no_summary_column_gets_one_line_per_row(trained, tmp_path):
    (tmp_path / "in.csv").write_text(f"id,Text\n1,{TEXT}\n2,\n3,the failure of the small bank\n")
    assert (
        gpgsum("summarize", "--model", trained("gpg"), tmp_path / "in.csv").stdout
        == "mill closes\n\nbank fails\n"
    )


def test_summarizing_and_help_import_no_heavy_library_that_they_do_not_need(trained):
    libraries = {"dvc", "mlflow", "great_expectations", "pandas", "transformers", "torch"}
    heavy = f"print(*sorted({libraries} & set(sys.modules)))"
    summarize = f"gpg.cli.models.summarize({str(trained('gpg'))!r})"
    for work, allowed in [("", ""), (summarize, "torch")]:
        code = f"import sys, gpg.cli\n{work}\n{heavy}"
        assert subprocess.check_output([sys.executable, "-c", code], input="", text=True).strip() == allowed


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["summarize", "--model", "nowhere"], "nowhere: no such folder"),
        (["summarize"], "--model"),
        (["corpus", "missing.csv"], "missing.csv"),
        (["score", "missing.txt", "missing.txt"], "missing.txt"),
        (["sumarize"], "sumarize"),
    ],
)
def test_a_fault_is_one_line_and_no_traceback(tmp_path, arguments, named):
    done = gpgsum(*arguments, text="", cwd=tmp_path)
    assert done.returncode and not done.stdout
    assert len(done.stderr.splitlines()) == 1 and named in done.stderr


def test_a_source_gets_the_ids_that_training_gives_it(trained, prepared, monkeypatch):
    pair, seen, generate = next(prepared.text("train")), [], searcher.generate
    monkeypatch.setattr(
        searcher, "generate", lambda *args: seen.append(args[1][0].tolist()) or generate(*args)
    )
    model, other = gpg.load(trained("gpg")), "Merkel, 65, visited Zürich."
    model.summarize([pair.source])
    model.summarize([other])
    store = prepared.tokens("train").sources
    assert seen == [
        store.values[: store.starts[1]].tolist(),
        [*load_tokenizer(prepared.folder).ids([other])[0], toy.END],
    ]


def test_a_cut_source_and_a_capped_summary_each_get_a_notice(trained, caplog):
    text = "  " + TEXT + " last week" * 30
    with caplog.at_level(logging.WARNING):
        _, cut = gpg.load(trained("gpg_ptr")).summarize([TEXT, text], max_length=1)
    assert (
        "1 of 2 texts are longer than the 40 pieces that the model reads, and were cut (number 2)"
        in caplog.text
    )
    assert "2 of 2 summaries stop at the cap of 1 pieces" in caplog.text
    assert text[slice(*cut.words[0].source_span)] == cut.summary == "mill"


def test_the_same_summary_for_nearly_all_inputs_gets_a_warning(trained, caplog):
    model = gpg.load(trained("gpg"))
    model.summarize([pair.source for pair in toy.pairs(10)] + [TEXT] * 50)
    assert "same summary" not in caplog.text
    model.summarize([f"the closure of the {quality} mill" for quality in toy.QUALITIES])
    assert "6 of 6 different texts got the same summary" in caplog.text


def test_the_dial_runs_from_generating_to_pointing(trained):
    def modes(variant, **options):
        return [word.mode for word in gpg.load(trained(variant)).summarize([TEXT], **options)[0].words]

    assert set(modes("gpg", pointing=-30)) == {"generated"}
    assert modes("gpg", source_only=True) == ["copied", "edited"]
    assert modes("pointer_gen")[-1] == "generated"
    assert set(modes("pointer_gen", source_only=True)) == {"copied"}


@pytest.mark.parametrize(
    ("variant", "texts", "options", "message"),
    [
        ("gpg", TEXT, {}, "Give a list"),
        ("gpg", [TEXT, None], {}, "text 2: the text is None"),
        ("gpg", [TEXT], {"beam_size": 0}, "beam_size: got 0"),
        ("gpg", [TEXT], {"min_length": 5, "max_length": 2}, "min_length 5 is above max_length 2"),
        ("seq2seq", [TEXT], {"source_only": True}, "cannot point"),
    ],
)
def test_a_bad_call_is_explained(trained, variant, texts, options, message):
    with pytest.raises(gpg.GpgError, match=message):
        gpg.load(trained(variant)).summarize(texts, **options)


def test_another_tokenizers_files_are_refused(copy):
    LearnedTokenizer.train(["quite other words"], 600, lowercase=True).save(copy)
    with pytest.raises(gpg.GpgError, match="not of the tokenizer that this model was trained with"):
        gpg.load(copy)


def test_cut_off_weights_are_refused(copy):
    (copy / "model.safetensors").write_bytes((copy / "model.safetensors").read_bytes()[:5000])
    with pytest.raises(gpg.GpgError, match=r"model\.safetensors: not this model's weights"):
        gpg.load(copy)


def test_a_later_format_is_refused(copy):
    write_json(copy / "config.json", read_json(copy / "config.json") | {"format_version": 99})
    with pytest.raises(gpg.GpgError, match=r"format version 99.*upgrade"):
        gpg.load(copy)


def test_every_name_of_the_api_is_there():
    assert [getattr(gpg, name).__name__ for name in gpg.__all__] == gpg.__all__


@pytest.mark.parametrize("variant", ["seq2seq", "gpg_ptr"])
def test_whole_words_keeps_a_model_that_babbles_to_known_words_and_lets_it_copy_new_ones(prepared, variant):
    model, texts = toy.untrained(prepared, variant), ["the Zürich ööö mill", "Mississippi closure"]
    model.network.eval()
    known = {word for pair in prepared.text("train") for word in words(f"{pair.source} {pair.summary}")}

    def strange(whole_words):
        settings = DecodeSettings(min_length=12, max_length=30, no_repeat_ngram=1, whole_words=whole_words)
        found = toy.summarize(Model(model), texts, settings)
        # The cap may cut the last word.
        return [
            set(words(one.summary)[:-1]) - known - set(words(text))
            for one, text in zip(found, texts, strict=True)
        ]

    assert any(strange(whole_words=False)) and not any(strange(whole_words=True))
    copier = toy.untrained(prepared, "pointer_gen")
    copier.network.eval()
    settings = DecodeSettings(no_repeat_ngram=1, whole_words=True, source_only=True)
    assert toy.summarize(Model(copier), ["ööö"], settings)[0].summary == "ööö"


def test_batches_on_several_cores_give_what_one_core_gives(trained):
    texts, model = [pair.source for pair in toy.pairs(100)], gpg.load(trained("gpg"))
    alone = model.summarize(texts)
    torch.set_num_threads(2)
    try:
        assert model.summarize(texts) == alone
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
