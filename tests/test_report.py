import base64
import csv
import re

import numpy as np
import pytest
from markdown_it import MarkdownIt

from gpg.errors import DataError
from gpg.evaluation.claims import judge_claims
from gpg.evaluation.metrics import figures_from_sums
from gpg.evaluation.paper import PAPER
from gpg.evaluation.record import Evaluation
from gpg.evaluation.report.report import report_files
from gpg.evaluation.study import CorpusFacts, Study
from gpg.files import new_folder, write_files
from gpg.settings.schema import EDITING, VARIANTS, Profile

SETTINGS = {"align": {"encoder": "own"}, "sweep": {"budget": 0.5}}
FACTS = CorpusFacts(train=3000, validation=200, test=200, official=False, settings=Profile(**SETTINGS))
# Made up so that every claim holds: ROUGE-1, nats per piece, and the novel, copied and edited shares.
LEVELS = {
    "lead": (24, None, 0, 0, 0),
    "seq2seq": (21, 5.2, 0.3, 0, 0),
    "pointer_gen": (27, 4.4, 0.1, 0.49, 0),
    "gpg": (29, 4.2, 0.2, 0.48, 0.12),
    "gpg_ptr": (27, 4.3, 0.15, 0.5, 0.5),
}


def made_up(variant, corpus="news", seed=1, k=6, size=FACTS.test, like=None, extra_nats=0.0):
    rouge, nats, novel, copied, edited = LEVELS[like or variant]
    rng = np.random.default_rng([seed, k, list(LEVELS).index(like or variant)])
    difficulty = np.random.default_rng(0).uniform(0.5, 1.5, size)
    ones = np.ones(size)

    def noisy(level):
        return level * difficulty * rng.uniform(0.8, 1.2, size)

    documents = {"rouge1": noisy(rouge), "rouge2": noisy(rouge / 3), "rougeL": noisy(rouge * 0.9)}
    for n in (1, 2, 3):
        documents |= {f"novel{n}": noisy(10 * novel * n), f"ngrams{n}": 10 * ones}
    if nats:
        documents |= {"nll": noisy(13 * (nats + extra_nats)), "pieces": 13 * ones, "words": 11 * ones}
        documents |= {"copied": noisy(12 * copied), "edited": noisy(12 * edited)}
    test = figures_from_sums({name: column.sum() for name, column in documents.items()}, size)
    test.pop("point_total", None)
    if variant == "lead":
        test |= {"lead_words": 20, "reference_nn1": 41, "reference_nn2": 78, "reference_nn3": 90}
    return Evaluation(
        corpus=corpus,
        variant=variant,
        k=k if variant in EDITING else None,
        seed=seed if nats else None,
        validation={},
        test=test | {"length": 10},
        documents={name: column.tolist() for name, column in documents.items()},
    )


def write_report(folder, profile, results, sweep, corpora, analyses=None, examples=()):
    def of(corpus, runs):
        return [run for run in runs if run.corpus == corpus]

    studies = [
        Study(name, facts, of(name, results), of(name, sweep), (analyses or {}).get(name))
        for name, facts in corpora.items()
    ]
    with new_folder(folder) as new:
        write_files(new, report_files(profile, studies, examples))


def facts_with(**sections):
    return FACTS._replace(settings=Profile(**SETTINGS, **sections))


def all_systems(corpus="news", seeds=(1,)):
    return [made_up("lead", corpus), *(made_up(v, corpus, seed) for v in VARIANTS for seed in seeds)]


def sweep_of(extra_nats, corpus="news"):
    return [made_up("gpg", corpus, k=k, extra_nats=extra) for k, extra in extra_nats.items()]


FALLING = {2: 0.6, 4: 0.3, 8: 0.1, 14: 0.1}


def verdicts(results, sweep=()):
    return {claim.name: claim.verdict for claim in judge_claims(Study("news", FACTS, results, sweep))}


def sheet(folder, name):
    with (folder / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def pages(folder):
    return [(folder / name).read_text(encoding="utf-8") for name in ("README.md", "index.html")]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_report(folder, "quick", all_systems(seeds=(1, 2)), sweep_of(FALLING), {"news": FACTS})
    return folder


def test_results_has_a_row_for_each_system_and_seed(report):
    rows = sheet(report, "results.csv")
    assert [(row["variant"], row["k"], row["seed"]) for row in rows] == [
        ("lead", "", ""),
        *((variant, "6" * (variant in EDITING), seed) for variant in VARIANTS for seed in "12"),
    ]
    assert (rows[0]["ppl_word"], rows[0]["point_copied"]) == ("", "")
    for name, value in made_up("gpg_ptr", seed=2).test.items():
        assert float(rows[-1][name]) == pytest.approx(value, abs=1e-4)


def test_the_sweep_has_a_row_for_each_k(report):
    rows = sheet(report, "k_sweep.csv")
    assert [(row["corpus"], int(row["k"])) for row in rows] == [("news", k) for k in FALLING]
    assert all(float(row["ppl_piece"]) < float(row["ppl_word"]) for row in rows)


def test_the_summary_has_the_mean_and_spread_of_the_seeds(report):
    scores = [made_up("gpg", seed=seed).test["rouge1"] for seed in (1, 2)]
    (row,) = (
        row for row in sheet(report, "summary.csv") if (row["variant"], row["metric"]) == ("gpg", "rouge1")
    )
    mean, spread = np.mean(scores), np.std(scores, ddof=1)
    assert (float(row["mean"]), float(row["sd"])) == pytest.approx((mean, spread), abs=1e-4)
    assert float(row["low"]) < mean < float(row["high"])
    assert all(f"{mean:.2f} ± {spread:.2f}" in page for page in pages(report))


def test_only_a_tested_difference_is_a_finding(report):
    rows = sheet(report, "comparisons.csv")
    assert {row["finding"] for row in rows} == {"True", "False"}
    assert all((row["finding"] == "True") == (float(row["p_value"]) <= 0.05) for row in rows)
    for row in rows:
        if row["metric"] == "rouge1":
            bold = f"| {row['variant']} | **{float(row['difference']):+.2f}**"
            assert (bold in pages(report)[0]) == (row["finding"] == "True")


def test_the_html_page_holds_its_plots_and_links_only_to_the_reports_files(report):
    markdown, html = pages(report)
    for name in ("k.png", "abstraction.png", "copy_ratio.png"):
        png = (report / name).read_bytes()
        assert png.startswith(b"\x89PNG")
        assert base64.b64encode(png).decode() in html
        assert f"]({name})" in markdown
        assert (report / name).with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|srcset)="([^"]*)', html))
    links = {link for link in re.findall(r'href="([^"]*)', html) if not link.startswith(("#", "data:"))}
    assert {"results.csv", "results.tex", "k.pdf"} <= links <= {file.name for file in report.iterdir()}


def test_only_sheets_with_rows_are_linked(report):
    filled = {file.name for file in report.glob("*.csv") if sheet(report, file.name)}
    assert (report / "ablations.csv").exists() and "ablations.csv" not in filled
    assert all(set(re.findall(r"\w+\.csv", page)) == filled for page in pages(report))


def test_both_pages_have_the_same_table_cells(report):
    def cells(html):
        found = re.findall(r"<td.*?>(.*?)</td>", html, re.DOTALL)
        return [re.sub(r"<.*?>|&#39;|[\s()']", "", cell) for cell in found]

    markdown, html = pages(report)
    assert cells(MarkdownIt().enable("table").render(markdown)) == cells(html) != []


def test_the_same_evaluations_in_any_order_give_the_same_bytes(report, tmp_path):
    write_report(tmp_path, "quick", all_systems(seeds=(1, 2))[::-1], sweep_of(FALLING)[::-1], {"news": FACTS})
    first, second = (
        {file.name: file.read_bytes() for file in folder.iterdir()} for folder in (report, tmp_path)
    )
    assert first == second


def test_clear_figures_support_every_measured_claim():
    found = verdicts(all_systems(), sweep_of(FALLING))
    assert found.pop("Better alignment") == "not measured"
    assert set(found.values()) == {"supported"}


def test_reversed_figures_contradict_every_measured_claim():
    results = [made_up("seq2seq"), made_up("gpg", like="pointer_gen"), made_up("pointer_gen", like="gpg")]
    found = verdicts(results, sweep_of({2: 0, 8: 0.5}))
    del found["Better alignment"]
    assert set(found.values()) == {"contradicted"}


def test_equal_figures_decide_nothing():
    found = verdicts([made_up(variant, like="gpg") for variant in VARIANTS])
    assert set(found.values()) == {"inconclusive", "not measured"}


def test_a_claim_is_not_wholly_supported_without_all_its_models():
    assert verdicts([made_up("gpg"), made_up("pointer_gen")])["Perplexity order"] == "partly supported"


def test_a_rise_midway_contradicts_the_fall_with_k():
    assert verdicts([], sweep_of({2: 0.6, 4: 0, 8: 0.3}))["Perplexity falls with k"] == "contradicted"


@pytest.mark.parametrize(
    ("profile", "corpus", "official", "reason"),
    [
        ("paper", "news", True, "data that the paper did not use"),
        ("paper", "gigaword", False, "not scores on the official test set"),
        ("quick", "gigaword", True, "not the paper's settings"),
        ("paper", "xsum-sample", False, "small sample of the paper's XSum"),
        ("paper", "news-sample", False, "data that the paper did not use"),
        ("paper", "gigaword", True, None),
    ],
)
def test_the_top_says_why_a_run_is_no_reproduction(no_plots, tmp_path, profile, corpus, official, reason):
    write_report(tmp_path, profile, [made_up("gpg", corpus)], [], {corpus: FACTS._replace(official=official)})
    top = pages(tmp_path)[0].split("\n## ")[0]
    assert ("not a reproduction" in top) == (reason is not None)
    assert (reason or "whole official corpus") in top
    assert "3,000 training" in top


@pytest.mark.parametrize("name", PAPER)
@pytest.mark.parametrize("missing", [0, 1])
def test_a_sample_stands_beside_its_own_corpus_and_says_if_its_test_set_is_short(
    no_plots, tmp_path, name, missing
):
    corpus, paper = f"{name}-sample", PAPER[name]
    facts = FACTS._replace(test=paper.test_pairs - missing)
    write_report(tmp_path, "quick", [made_up("gpg", corpus, size=3)], [], {corpus: facts})
    page = pages(tmp_path)[0]
    assert ("not scores on the official test set" in page) == bool(missing)
    assert set(re.findall(r"\| paper, (\S+)", page)) == {paper.title}


@pytest.mark.parametrize("backbone", ["lstm", "owner/tiny-t5"])
def test_another_backbone_is_named_and_is_no_reproduction(no_plots, tmp_path, backbone):
    facts = facts_with(prepare={"backbone": backbone})._replace(official=True)
    write_report(tmp_path, "paper", [made_up("gpg", "xsum")], [], {"xsum": facts})
    top, *_, data, _ = pages(tmp_path)[0].split("\n## ")
    said = [part in top for part in ("not a reproduction", "beyond the paper", "its tracer", backbone)]
    assert set(said) == {backbone != "lstm"} and backbone in data


@pytest.mark.parametrize("bonus", [0.0, 0.5])
def test_a_copy_ratio_that_training_rewarded_is_called_a_setting(no_plots, tmp_path, bonus):
    write_report(
        tmp_path, "paper", [made_up("gpg")], [], {"news": facts_with(train={"pointing_bonus": bonus})}
    )
    assert (
        ("pointing_bonus is 0.5" in pages(tmp_path)[0]) == ("rewarded" in pages(tmp_path)[0]) == bool(bonus)
    )


@pytest.mark.parametrize("judged", [50, FACTS.test])
def test_faithfulness_on_a_sample_is_called_so(no_plots, tmp_path, judged):
    run, counts = made_up("gpg"), [1.0] * judged + [0.0] * (FACTS.test - judged)
    run.documents |= {"judged": counts, "unsupported": counts}
    run.test["unsupported"] = 100
    write_report(tmp_path, "quick", [run], [], {"news": facts_with(evaluate={"faithfulness": "nli"})})
    said = re.findall(r"Only (.*) test pairs were judged", pages(tmp_path)[0])
    assert said == ["50 of the 200"] * (judged == 50)


@pytest.mark.parametrize(
    ("ours", "answer"),
    [
        (None, "faithfulness was not measured"),
        (2, "model less faithful"),
        (4, "neither"),
        (9, "model more faithful"),
    ],
)
def test_the_page_says_whether_editing_costs_faithfulness(no_plots, tmp_path, ours, answer):
    runs = [made_up("gpg"), made_up("pointer_gen")]
    for run, every in zip(runs, (ours, 4), strict=True) if ours else ():
        run.documents |= {"judged": [1] * 200, "unsupported": [row % every == 0 for row in range(200)]}
        run.test["unsupported"] = sum(run.documents["unsupported"]) / 2
    write_report(tmp_path, "quick", runs, [], {"news": facts_with(evaluate={"faithfulness": ours and "nli"})})
    assert answer in pages(tmp_path)[0].split("## Faithfulness")[1].split("\n## ")[0]


def test_only_the_papers_corpora_get_a_difference_from_it(no_plots, tmp_path):
    names = ["cnndm", "gigaword", "xsum", "news"]
    write_report(tmp_path, "quick", [made_up("gpg", name) for name in names], [], dict.fromkeys(names, FACTS))
    ours = made_up("gpg").test["rouge1"]
    assert re.findall(r"\| difference \| (\S+)", pages(tmp_path)[0]) == [
        f"{ours - PAPER[name].figures['gpg']['rouge1']:+.2f}" for name in names[:3]
    ]


@pytest.mark.parametrize("variant", ["gpg", "lead"])
def test_one_system_and_no_sweep_make_a_report(tmp_path, variant):
    write_report(tmp_path, "smoke", [made_up(variant, size=3)], [], {"news": FACTS._replace(test=3)})
    assert [row["variant"] for row in sheet(tmp_path, "results.csv")] == [variant]
    assert sheet(tmp_path, "k_sweep.csv") == sheet(tmp_path, "comparisons.csv") == []
    assert {row["verdict"] for row in sheet(tmp_path, "claims.csv")} == {"not measured"}
    assert all("too few for any test" in page for page in pages(tmp_path))


def test_a_corpus_name_stays_text(tmp_path):
    name = "=1+1 <b>a|b</b> $\\x$ *c*"
    write_report(tmp_path, "quick", [made_up("gpg", name)], [], {name: FACTS})
    markdown, html = pages(tmp_path)
    for page in (MarkdownIt().enable("table").render(markdown), html):
        assert "<b>" not in page
        assert "=1+1 &lt;b&gt;a|b&lt;/b&gt; $\\x$ *c*</th>" in page
    assert sheet(tmp_path, "results.csv")[0]["corpus"] == f"'{name}"


def test_evaluations_that_do_not_belong_together_are_refused(tmp_path):
    with pytest.raises(DataError, match="scored on 40 and on 200 test documents"):
        write_report(tmp_path, "quick", [made_up("gpg"), made_up("lead", size=40)], [], {"news": FACTS})
