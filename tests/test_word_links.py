import json
from pathlib import Path

import numpy as np
import pytest
import torch
import toy
from typer.testing import CliRunner

from gpg.api.model import Model
from gpg.cli import app
from gpg.corpora.links import LinkedPair, read_links
from gpg.errors import DataError
from gpg.evaluation.alignment import (
    NO_LINK,
    count_links,
    count_traces,
    match_strings,
    measure_links,
)
from gpg.evaluation.analysis import (
    ALIGNER_ALONE,
    STRING_MATCHING,
    Analysis,
    LinkCounts,
    TraceCounts,
    precisions,
)
from gpg.tracing.links import Links, TokenTrace

PEOPLES_LINKS = Path(__file__).parents[2] / "shared/data/alignment"


def link_metrics(counts):
    return {
        system: {name: figure.value for name, figure in figures.items()}
        for system, figures in precisions(counts).items()
    }


def by_definition(model, source, summary):
    """The exact masses (summary word, source word), one piece at a time: by the prior and the posterior."""
    sides = [model.tokenizer.ids(text.split()) for text in (source, summary)]
    columns, rows = ([word for word, ids in enumerate(side) for _ in ids] for side in sides)
    with torch.no_grad():
        found = model.network(toy.batch_of(*([ids] for ids in model.tokenizer.ids([source, summary]))))
    attention = found.log_attention[0].exp()
    joint = attention * found.log_generate[0, :, None].exp() + found.log_point[0].exp()
    masses = torch.zeros(2, len(sides[1]), len(sides[0]))
    for step, j in enumerate(rows):
        for position, i in enumerate(columns):
            masses[0, j, i] += attention[step, position]
            masses[1, j, i] += joint[step, position] / joint[step].sum()
    return masses


@pytest.mark.parametrize("variant", ["gpg", "pointer_gen", "seq2seq"])
def test_links_follow_their_definition(prepared, variant):
    model = toy.untrained(prepared, variant)
    model.network.eval()
    sources = ["the  growth of İzmir millbank\tlast week", "", "old café closure", "mill"]
    summaries = ["millbank grows İzmir", "mill", "café  closes", " "]
    found = Model(model).tracer.link_words(sources, summaries)
    assert found[1] == found[3] == Links([], [])
    for row in (0, 2):
        assert list(found[row]) == by_definition(model, sources[row], summaries[row]).argmax(-1).tolist()


def test_align_prints_one_link_for_each_summary_word(trained, tmp_path):
    pairs = toy.pairs(20, seed=3)
    rows = [
        *(pair.to_json() for pair in pairs),
        json.dumps({"source": "mill's , end", "summary": "U.S. mill !"}),
    ]
    (tmp_path / "pairs.jsonl").write_text("\n".join(rows))
    command = ["align", "--model", str(trained("gpg")), str(tmp_path / "pairs.jsonl")]
    *lines, last = CliRunner().invoke(app, command, catch_exceptions=False).stdout.splitlines()
    assert [link.split("-")[1] for link in last.split()] == ["0", "1", "2"]
    for pair, line in zip(pairs, lines, strict=True):
        words = pair.source.split()
        (noun,) = set(words) & set(toy.VERBS)
        assert line == f"{words.index(pair.summary.split()[0])}-0 {words.index(noun)}-1"

    prior = CliRunner().invoke(app, [*command, "--prior"]).stdout.splitlines()[-1]
    (links,) = Model.load(trained("gpg")).tracer.link_words(["mill's , end"], ["U.S. mill !"])
    assert [int(link.split("-")[0]) for link in prior.split()] == links.prior


def test_precision_counts_linked_words_and_no_punctuation():
    pair = LinkedPair(
        "the mill , the Bank closure", "the bank closes today ,", [(3, 0), (4, 1), (4, 2), (5, 2), (2, 4)]
    )
    counts = count_links([pair], {"gpg": [Links(prior=[3, 0, 0, 0, 2], posterior=[3, 4, 5, 0, 2])]})
    assert (counts.words, counts.unmatched) == ([3], [1])
    assert counts.right == {
        STRING_MATCHING: {"posterior": [1], "posterior_unmatched": [0]},
        "gpg": {"prior": [1], "prior_unmatched": [0], "posterior": [3], "posterior_unmatched": [1]},
    }


def test_a_trace_is_judged_by_its_links_and_by_the_support_of_changed_words():
    sure, possible = [(1, 0), (2, 1), (3, 1), (4, 5)], [(0, 2)]
    pair = LinkedPair("the mill was shut .", "mill closes a big door .", sure, [*sure, *possible])
    trace = TokenTrace(Links([], [1, 3, 0, 1, 0, 4]), [0.9, 0.6, 0.2, 0.7, 0.1, 0.9])
    counts = count_links([pair], {"gpg": [trace.links]})
    counts.traces["gpg"] = count_traces([pair], [trace])
    assert counts.traces["gpg"] == TraceCounts(
        sure=[3], guessed=[3], right=[2], linked=[[0.6]], unlinked=[[0.7, 0.1]]
    )
    figures = link_metrics(counts)["gpg"]
    assert (figures["link_f1"], figures["support_auroc"]) == pytest.approx((200 / 3, 50))


def test_the_auroc_and_its_interval_are_those_of_comparing_every_two_words():
    draw, size = np.random.default_rng(0), 200
    linked, unlinked = (
        [draw.normal(mean, 1, n).round(1) for n in draw.integers(4, size=size)] for mean in (1, 0)
    )

    def auroc(rows):
        higher, lower = (np.concatenate([side[row] for row in rows]) for side in (linked, unlinked))
        return 50 + 50 * np.sign(higher[:, None] - lower).mean()

    ones = [1] * size
    trace = TraceCounts(sure=ones, guessed=ones, right=ones, linked=linked, unlinked=unlinked)
    found = precisions(LinkCounts(words=ones, unmatched=ones, right={"gpg": {}}, traces={"gpg": trace}))
    plain = [auroc(draw.integers(size, size=size)) for _ in range(1000)]
    assert found["gpg"]["support_auroc"].value == pytest.approx(auroc(range(size)))
    assert found["gpg"]["support_auroc"].interval == pytest.approx(
        np.quantile(plain, [0.025, 0.975]), abs=0.6
    )


def test_the_record_has_every_model_and_both_peers_and_comes_back_from_disk(trained, tiny_bert, tmp_path):
    pairs = [LinkedPair("", "mill", [])]
    for pair in toy.pairs(20, seed=3):
        words = pair.source.split()
        (noun,) = set(words) & set(toy.VERBS)
        sure = [(words.index(pair.summary.split()[0]), 0), (words.index(noun), 1)]
        pairs.append(LinkedPair(pair.source, pair.summary + " zzz", sure))
    counts = measure_links(pairs, {"gpg": Model.load(trained("gpg"))}, str(tiny_bert), toy.CPU)
    figures = link_metrics(counts)
    assert list(figures) == [STRING_MATCHING, ALIGNER_ALONE, "gpg"]
    assert figures[STRING_MATCHING]["link_f1"] == pytest.approx(200 / 3)
    assert figures["gpg"]["link_f1"] > 90 and figures["gpg"]["support_auroc"] > 90
    assert figures[ALIGNER_ALONE].keys() == figures[STRING_MATCHING].keys()
    Analysis(links={"mine": counts}).save(tmp_path / "analysis.json")
    assert Analysis.load(tmp_path / "analysis.json").links == {"mine": counts}


def test_string_matching_follows_on_from_its_last_link():
    assert match_strings(LinkedPair("the mill of the Bank", "of the bank today", [])) == [2, 3, 4, NO_LINK]


def test_string_matching_scores_as_known_on_links_made_by_people():
    if not PEOPLES_LINKS.exists():
        pytest.skip("../shared/data/alignment is absent")
    counts = count_links(read_links(PEOPLES_LINKS), {})
    assert precisions(counts)[STRING_MATCHING]["posterior"].value == pytest.approx(80, abs=3)
    assert sum(counts.unmatched) / sum(counts.words) == pytest.approx(1 / 8, abs=0.03)


def test_links_come_back_from_a_file_or_its_folder(tmp_path):
    pairs = [LinkedPair("a café\u2028b", "b", [(2, 0)]), LinkedPair("a", "b", [], [(0, 0)])]
    rows = [
        {"source": "a café\u2028b", "summary": "b", "sure": "2-0"},
        {"source": "a", "summary": "b", "sure": "", "sure_and_possible": "0-0"},
    ]
    (tmp_path / "links.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert read_links(tmp_path / "links.jsonl") == read_links(tmp_path) == pairs


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("a,b,0-0", ":2: not a JSON object"),
        ('{"source": "a", "summary": "b"}', ":2: no text under 'sure'"),
        ('{"source": "a b", "summary": "b", "sure": "0-1"}', ":2: '0-1' is no link between 2 source and 1"),
        ('{"source": "a b", "summary": "b", "sure": "0:0"}', ":2: '0:0' is no link"),
        ('{"source": "a b", "summary": "b", "sure": ""}', "holds no links"),
    ],
)
def test_a_faulty_file_of_links_is_named_with_its_line(tmp_path, line, fault):
    (tmp_path / "links.jsonl").write_text(f"\n{line}\n")
    with pytest.raises(DataError, match=fault):
        read_links(tmp_path / "links.jsonl")
