"""A registered model, through the real `mlflow models serve` on loopback, with only its own requirements."""

import asyncio
import csv
import io
import json
import os
import re
import runpy
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import requests
import toy
from bare_host import only_requirements
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import gpg
from gpg.api import limits
from gpg.cli import app

TEXTS = [pair.source for pair in toy.pairs(24, seed=6)]
MILL = "the closure of the old mill"
GPGSUM = [sys.executable, "-c", "from gpg.cli import main; main()"]


@pytest.fixture(scope="module")
def store(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    subprocess.run([*GPGSUM, "register", trained("gpg"), "toy"], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def post(store):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    tools, address = Path(sys.executable).parent, f"http://127.0.0.1:{port}"
    serve = [
        "mlflow",
        "models",
        "serve",
        "-m",
        "models:/toy@workspace",
        "--env-manager",
        "local",
        "-p",
        str(port),
    ]
    environment = only_requirements(store) | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    environment["GPG_ENTAILMENT"] = str(toy.write_entailment(store / "entailment"))
    server = subprocess.Popen(serve, cwd=store, env=environment, start_new_session=True)

    def send(body, kind="application/json"):
        data = body if isinstance(body, str | bytes) else json.dumps(body)
        return requests.post(f"{address}/invocations", data, headers={"Content-Type": kind}, timeout=120)

    try:
        for _ in range(600):
            assert server.poll() is None
            with suppress(requests.ConnectionError):
                if requests.get(f"{address}/ping", timeout=60).ok:
                    break
            time.sleep(0.2)
        yield send
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


@pytest.fixture(scope="module")
def model(trained):
    return gpg.load(trained("gpg"))


def predictions(response):
    assert response.status_code == 200, response.text
    return response.json()["predictions"]


@pytest.mark.parametrize(
    ("body", "id"),
    [
        ({"inputs": [MILL]}, None),
        ({"inputs": MILL}, None),
        ({"instances": [MILL]}, None),
        ({"dataframe_split": {"data": [[MILL]]}}, None),
        ({"dataframe_records": [{"anything": MILL}]}, None),
        ({"dataframe_records": [{"id": "a1", "text": MILL}]}, "a1"),
        ({"dataframe_split": {"columns": ["Article", "ID", "title"], "data": [[MILL, 7, "x"]]}}, "7"),
        ({"inputs": {"id": ["a1"], "source": [MILL]}}, "a1"),
    ],
)
def test_the_text_is_found_in_every_form_of_request(post, model, body, id):
    assert predictions(post(body)) == [model.summarize([{"id": id, "text": MILL}])[0].as_dict()]


@pytest.fixture(scope="module")
def command(trained, tmp_path_factory):
    """What a command prints for a file with this name and content."""
    folder = tmp_path_factory.mktemp("files")

    def results(name, content, verb="summarize"):
        (folder / name).write_bytes(content)
        arguments = [verb, "--json", "--model", str(trained("gpg")), str(folder / name)]
        printed = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
        return [json.loads(line) for line in printed.split("\n") if line]

    return results


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_csv_keeps_its_ids_its_blank_lines_and_its_commas(post, command, encoding):
    body = f'id,text\n007,{MILL}\n\n12345678901234567890123,"yes, {MILL}"\nNA,null\n'.encode(encoding)
    found = predictions(post(body, "text/csv"))
    assert [one.get("id") for one in found] == ["007", None, "12345678901234567890123", "NA"]
    assert found == command("a.csv", body)


def test_a_text_is_never_cut_at_a_comma(post, command):
    body = f'text\n"yes, {MILL}"\n\n{MILL}\n'.encode()
    assert predictions(post(body, "text/csv")) == command("a.csv", body)
    unquoted, fault = body.replace(b'"', b""), ":2: 2 cell(s) in a table of 1"
    response = post(unquoted, "text/csv")
    assert response.status_code == 400 and fault in response.json()["message"]
    with pytest.raises(gpg.GpgError, match=re.escape(fault)):
        command("a.csv", unquoted)


def test_parquet_is_read_as_a_command_reads_it(post, command):
    body = pd.DataFrame({"id": pd.array([2**60 + 1, None], "Int64"), "text": [MILL, MILL]}).to_parquet()
    found = predictions(post(body, "application/vnd.apache.parquet"))
    assert found == command("a.parquet", body) and found[0]["id"] == str(2**60 + 1)


def test_another_content_type_gets_415(post):
    assert [post(MILL, kind).status_code for kind in ("text/plain", None)] == [415, 415]


ODD = [
    *(" ", "  ", "\t", "\n", "\r\n", "\n\n", "\u00a0", "\u2028", "<t> ", " </t>", ",", ";", '"', "\u2019"),
    *("\u00ad", "\u200b", "\u200f", "\ufeff", "-4.2%", "\u22123", ".25", "18 600", "007", "nan", "NA"),
    *("caf\u00e9", "cafe\u0301", "Erdo\u011fan", "\U0001f600"),
]
TEXT = st.lists(st.sampled_from([*ODD, *[f"{MILL} ", " mill ", " bank "] * 4]), max_size=8).map("".join)
ID = st.sampled_from(["007", "7.0", "1e3", " a1 ", "NA", "true", "", "12345678901234567890123"])


def as_csv(records, line_end):
    """None is a blank line."""
    text = io.StringIO()
    rows = [record.values() if record else [] for record in records]
    csv.writer(text, lineterminator=line_end, quoting=csv.QUOTE_ALL).writerows([records[0], *rows])
    return text.getvalue().encode()


@pytest.mark.parametrize("verb", ["summarize", "trace"])
@settings(derandomize=True, max_examples=25, deadline=None)
@given(data=st.data(), line_end=st.sampled_from(["\n", "\r\n"]))
def test_a_command_and_a_request_give_the_same_result_for_the_same_file(post, command, verb, data, line_end):
    summary = {"summary": TEXT.map("mill {}".format)} if verb == "trace" else {}
    record = st.tuples(ID, TEXT, *summary.values())
    record = record.map(lambda cells: dict(zip(["id", "text", *summary], cells, strict=True)))
    # `trace` passes over a blank line, where `summarize` and a request keep its place.
    later = record if verb == "trace" else record | st.none()
    records = [data.draw(record) | {"id": "007"}, *data.draw(st.lists(later, max_size=4))]

    table = as_csv(records, line_end)
    assert predictions(post(table, "text/csv")) == command("a.csv", table, verb)
    records = list(filter(None, records))
    lines = line_end.join(map(json.dumps, records)).encode()
    assert predictions(post({"dataframe_records": records})) == command("a.jsonl", lines, verb)


@pytest.mark.parametrize(
    "params", [{"max_length": 1}, {"n_best": 2, "length_penalty": 2, "batch_size": 1}, {"in_parts": True}]
)
def test_a_request_has_the_options_of_python(post, model, params):
    texts = [MILL, ". ".join(TEXTS)]
    expected = [one.as_dict() for one in model.summarize(texts, **params)]
    assert predictions(post({"inputs": texts, "params": params})) == expected
    assert expected != [one.as_dict() for one in model.summarize(texts)]


def test_a_record_with_a_summary_is_traced(post, model):
    records = [{"text": MILL, "summary": "bank closes"}, {"text": MILL}]
    expected = [*model.trace([MILL], ["bank closes"]), *model.summarize([MILL])]
    assert predictions(post({"dataframe_records": records})) == [one.as_dict() for one in expected]


REFUSED = {
    "is list, not a string": {"inputs": [["a", "b"]]},
    "is NoneType, not a string": {"inputs": [None]},
    "text 2: the text is NoneType": {"inputs": [MILL, float("nan")]},
    "text 1: the text is NoneType": {"dataframe_records": [{"id": "a1", "text": float("inf")}]},
    "named 'text'": '{"dataframe_records": [{"text": "one", "text": "two"}]}',
    "named 'inputs'": '{"inputs": ["one"], "inputs": ["two"]}',
    "named 'body'": {"dataframe_split": {"columns": ["body", "body"], "data": [["one", "two"]]}},
    "could be 'text' or 'text'": {"inputs": {"text": ["one"], "Text": ["two"]}},
    "got 0 texts": {"inputs": []},
    "got 10,001 texts": {"inputs": [""] * (limits.REQUEST_TEXTS + 1)},
    "over the limit of 5,000,000": {"inputs": ["a" * 6_000_000]},
    "lone surrogate": {"inputs": ["half \ud83d"]},
    "no 'source' column": {"dataframe_records": [{"id": "a1"}]},
    "rows that match": {"dataframe_split": {"columns": ["id", "text"], "data": [[MILL]]}},
    "just one of inputs": {"text": MILL},
    "not JSON that can be read": '{"inputs": ' + "[" * 5000 + "]" * 5000 + "}",
    "beam_size: got 100000": {"inputs": [MILL], "params": {"beam_size": 100_000}},
    "Did you mean 'max_length'": {"inputs": [MILL], "params": {"max_lenght": 4}},
    "n_best 4 is above": {"inputs": [MILL], "params": {"n_best": 4, "beam_size": 2}},
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_bad_request_gets_400_and_a_short_reason(post, reason):
    response = post(REFUSED[reason])
    assert response.status_code == 400
    assert reason in response.json()["message"] and len(response.text) < 1000


def test_one_long_text_among_many_empty_ones_is_answered(post):
    found = predictions(post({"inputs": [""] * 999 + ["a" * 200_000]}))
    assert [one["truncated"] for one in found] == [False] * 999 + [True]


def test_eight_clients_at_once_each_get_their_own_answer(post, model):
    bodies = [{"inputs": TEXTS[n::8], "params": {"max_length": 1 + n % 3}} for n in range(8)]
    with ThreadPoolExecutor(8) as clients:
        answers = list(clients.map(post, bodies))
    for body, answer in zip(bodies, answers, strict=True):
        assert predictions(answer) == [
            one.as_dict() for one in model.summarize(body["inputs"], **body["params"])
        ]


@pytest.fixture
def load(store, monkeypatch):
    import mlflow

    monkeypatch.setattr("sys.path", [*sys.path])  # MLflow adds the model's own copy of the package.
    return lambda: mlflow.pyfunc.load_model(str(next(store.rglob("MLmodel")).parent))


def test_in_python_it_takes_a_frame_and_leaves_mlflow_as_it_is(load, model):
    from mlflow.exceptions import MlflowException
    from mlflow.pyfunc import scoring_server

    before, loaded = dict(vars(scoring_server)), load()
    frame = pd.DataFrame({"id": ["a1"], "text": [MILL]})
    expected = model.summarize(frame.to_dict("records"), max_length=1)
    assert loaded.predict(frame, params={"max_length": 1}) == [expected[0].as_dict()]
    assert vars(scoring_server) == before
    for texts in (float("nan"), [float("nan")], pd.Series([MILL, None]), pd.DataFrame({"a": [float("nan")]})):
        with pytest.raises(MlflowException, match="not a string"):
            loaded.predict(texts)
    with pytest.raises(MlflowException, match="named 'text'"):
        loaded.predict(pd.DataFrame([["one", "two"]], columns=["text", "text"]))


def test_a_request_stops_at_the_timeout_and_the_next_is_answered(load, monkeypatch):
    from mlflow.pyfunc import scoring_server
    from torch.nn.modules.module import register_module_forward_hook

    from gpg.tracking import server

    monkeypatch.setenv(scoring_server._SERVER_MODEL_PATH, "set")
    monkeypatch.setenv("MLFLOW_SCORING_SERVER_REQUEST_TIMEOUT", "60")
    monkeypatch.setenv("_MLFLOW_IS_IN_SERVING_ENVIRONMENT", "false")  # MLflow sets it, and this undoes that.
    for name in ("invocations", "_async_catch_mlflow_exception"):
        monkeypatch.setattr(scoring_server, name, getattr(scoring_server, name))
    endpoint = next(one.endpoint for one in scoring_server.init(load()).routes if one.path == "/invocations")

    def status(**params):
        async def body():
            return json.dumps({"inputs": [MILL], "params": params}).encode()

        request = SimpleNamespace(body=body, headers={"content-type": "application/json"})
        return asyncio.run(endpoint(request)).status_code

    layers = []  # Each takes a second by this clock.
    monkeypatch.setattr(server, "time", SimpleNamespace(monotonic=lambda: len(layers)))
    with register_module_forward_hook(lambda *_: layers.append(1)):
        assert status(min_length=500) == 504
        assert 60 < len(layers) < 70
    assert status(min_length=100) == 200


def test_a_stored_model_imports_one_name_of_ours(store):
    (stored,) = (file for file in store.rglob("pyfunc.py") if file.with_name("MLmodel").exists())
    ours = [line for line in stored.read_text().splitlines() if "gpg" in line]
    assert ours == ["from gpg.tracking.serving import SummarizerModel"]


def test_the_param_check_checks_given_and_written_summaries(post, model, store):
    records = [{"text": MILL, "summary": "bank grows"}, {"text": MILL}]
    found = predictions(post({"inputs": records, "params": {"check": True}}))
    expected = model.check([MILL] * 2, ["bank grows", "mill closes"], entailment=str(store / "entailment"))
    assert [one["risk"] for one in found] == pytest.approx([one.risk for one in expected], abs=1e-4)
    assert [len(one["sentences"]) for one in found] == [1, 1] and found[0]["risk"] is not None


def test_a_request_to_check_finds_its_summary_as_a_file_does(post):
    def checked(**fields):
        return post({"dataframe_records": [{"article": MILL} | fields], "params": {"check": True}})

    (usual,) = predictions(checked(summary="bank grows"))
    assert (
        predictions(checked(highlights="bank grows")) == predictions(checked(Title="bank grows")) == [usual]
    )
    assert [(one["summary"], one["risk"]) for one in predictions(checked(highlights=None))] == [("", None)]
    assert "the summary could be" in checked(title="a", headline="b").json()["message"]


@pytest.mark.parametrize("name", ["_async_catch_mlflow_exception", "invocations"])
def test_a_name_that_mlflows_server_drops_stops_only_serving(monkeypatch, name):
    from mlflow.pyfunc import scoring_server

    variable = scoring_server._SERVER_MODEL_PATH
    monkeypatch.delattr(scoring_server, name)
    monkeypatch.delattr(scoring_server, "_SERVER_MODEL_PATH")
    take_over_parsing = runpy.run_path(str(Path(gpg.__file__).parent / "tracking/server.py"))[
        "take_over_parsing"
    ]
    take_over_parsing()
    monkeypatch.setenv(variable, "set")
    with pytest.raises(gpg.GpgError, match=f"has no {name}"):
        take_over_parsing()


def test_a_request_is_guided_by_its_params_and_each_record_by_its_own(post, model):
    records = [{"text": MILL}, {"text": MILL, "guide": {"mention": ["Oslo"], "prefix": "So"}}, {"text": " "}]
    params = {"mention": ["bank", "zebra"], "avoid": ["mill"], "max_words": 6}
    expected = [one.as_dict() for one in model.summarize(records, **params)]
    assert predictions(post({"inputs": records, "params": params})) == expected
    assert [one["unmet"] for one in expected] == [[], [], ["mention: bank", "mention: zebra"]]
    checked = predictions(post({"inputs": records[1:2], "params": {"check": True}}))[0]
    assert checked["unmet"] == [] and [word["text"] for word in checked["words"] if "guided" in word] == [
        "So",
        "Oslo",
    ]
    refused = post({"inputs": records, "params": {"avoid": ["oslo"]}})
    assert refused.status_code == 400 and "text 2" in refused.text
