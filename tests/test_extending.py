"""The examples of docs/extending.md, as they stand there."""

import re
from pathlib import Path
from textwrap import dedent

import pytest
import torch
import toy

from gpg.decoding.generate import generate
from gpg.evaluation import metrics
from gpg.evaluation.speed.plain import plain_log_prob
from gpg.model import assembly
from gpg.settings.schema import DecodeSettings
from gpg.text.pairs import Pair

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text()
METRIC, HEAD, BACKBONE = map(dedent, re.findall(r"```python\n(.*?) *```", PAGE, re.DOTALL))


def test_the_metric(monkeypatch):
    monkeypatch.setattr(metrics, "METRICS", (*metrics.METRICS, eval(METRIC, vars(metrics))))
    figures, _ = metrics.score_summaries([Pair("1", "abcd", "a"), Pair("2", "ab", "a")], ["a", "a"])
    assert figures["compression"] == 37.5


@pytest.mark.parametrize(
    ("source", "table", "key", "kind"),
    [
        (HEAD, assembly.EDIT_HEADS, "joint", "LinearEdit"),
        (BACKBONE, assembly.BACKBONES, "lstm", "DotBackbone"),
    ],
    ids=["head", "backbone"],
)
def test_a_part_scores_as_the_equations_do_and_decodes(monkeypatch, tmp_path, source, table, key, kind):
    (tmp_path / f"{key}_example.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(table, key, f"{key}_example:{kind}")
    network, batch = toy.random_network("gpg"), toy.random_batch()
    assert kind in {type(network.pointer).__name__, type(network.backbone).__name__}
    torch.testing.assert_close(network(batch).log_prob(), plain_log_prob(network, batch))
    assert all(generate(network, batch.source, DecodeSettings(max_length=4)))
