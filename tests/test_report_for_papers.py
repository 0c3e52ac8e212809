"""The report's opening, its examples, and its files for a paper."""

import json
import re
import shutil
import subprocess
from collections import Counter
from statistics import fmean

import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from test_report import FACTS, FALLING, all_systems, made_up, pages, sheet, sweep_of, write_report

from gpg.evaluation.analysis import SEEDED, Analysis, EditCount, Edits, Example, choose_rows
from gpg.evaluation.report import plots
from gpg.evaluation.study import Study
from gpg.pipeline import paths
from tools.studies import record

HOSTILE = "<!-- /examples --> <script>x</script> *zebra* | $\\x"
WORDS = [
    {"text": "<b>", "mode": "generated", "summary_span": (0, 3), "source_span": None},
    {"text": "okapi", "mode": "edited", "summary_span": (4, 9), "source_span": (39, 44)},
]
EXAMPLE = Example(
    **{
        "corpus": "news",
        "id": "giraffe",
        "row": 0,
        "reason": "gain",
        "source": HOSTILE,
        "reference": "tapir",
    },
    summaries={"gpg": {"summary": "<b> okapi", "rouge1": 50, "words": WORDS}},
)


def top(folder):
    return pages(folder)[0].split("\n## ")[0]


@pytest.mark.parametrize(
    ("results", "said"),
    [
        (
            all_systems(),
            r"gpg is the best of the models.*gpg is \d\.\d\d above pointer_gen, which is significant",
        ),
        ([made_up("gpg", like="gpg_ptr"), made_up("pointer_gen")], "which is not significant"),
        ([made_up("gpg", like="pointer_gen"), made_up("pointer_gen")], "gpg is the same as pointer_gen"),
        (
            [made_up("gpg", like="seq2seq"), made_up("pointer_gen")],
            "pointer_gen is the best of the models.*below pointer_gen",
        ),
        ([made_up("gpg"), made_up("seq2seq")], "has no pointer_gen, so the gain"),
    ],
)
def test_the_report_answers_first(no_plots, tmp_path, results, said):
    write_report(tmp_path, "quick", results, [], {"news": FACTS})
    assert re.search(said, top(tmp_path)) and "gpg gains 1.09 on the whole of Gigaword" in top(tmp_path)
    assert "on news: quick profile" in top(tmp_path)


def test_a_claim_that_lacks_a_model_says_which_tests_could_not_run(no_plots, tmp_path):
    write_report(tmp_path, "quick", [made_up("gpg"), made_up("seq2seq")], [], {"news": FACTS})
    assert "supports 0" not in pages(tmp_path)[0]
    assert re.search(r"has no pointer_gen, so .* could not run", pages(tmp_path)[0])


def raised(run, gain):
    """The same run, with a small gain in ROUGE-1 that differs much from one document to the next."""
    scores = [score + gain + 5 * (-1) ** row for row, score in enumerate(run.documents["rouge1"])]
    changes = {"test": run.test | {"rouge1": fmean(scores)}, "documents": run.documents | {"rouge1": scores}}
    return run.model_copy(update=changes)


def bold_in_results(folder):
    results = pages(folder)[0].split("## Results")[1].split("\n## ")[0]
    return {line.split()[1]: line.count("**") // 2 for line in results.splitlines() if "** (" in line}


def test_a_figure_is_bold_exactly_where_it_beats_every_other_in_a_paired_test(no_plots, tmp_path):
    write_report(tmp_path, "quick", all_systems(), [], {"news": FACTS})
    wins, rivals = Counter(), Counter()
    for row in sheet(tmp_path, "pairwise.csv"):
        first, second = (row["variant"], row["metric"]), (row["baseline"], row["metric"])
        rivals.update([first, second])
        if row["finding"] == "True":
            wins[first if (float(row["difference"]) > 0) != row["metric"].startswith("ppl") else second] += 1
    best = Counter(system for (system, metric), count in rivals.items() if wins[system, metric] == count)
    assert bold_in_results(tmp_path) == best and best["gpg"] >= 3


def test_a_lead_within_chance_is_neither_called_best_nor_bold(no_plots, tmp_path):
    results = [made_up("lead"), made_up("pointer_gen"), raised(made_up("gpg", like="pointer_gen"), 0.07)]
    write_report(tmp_path, "quick", results, [], {"news": FACTS})
    assert "best" not in top(tmp_path) and not bold_in_results(tmp_path)
    assert re.search("pointer_gen and gpg beat the lead.* but does not beat pointer_gen", top(tmp_path))


@pytest.mark.parametrize(
    ("gpg", "lead", "said"),
    [
        (raised(made_up("gpg", like="lead"), 0.3), made_up("lead"), "no model beats the lead baseline"),
        (made_up("gpg", like="seq2seq"), made_up("lead"), "no model beats the lead baseline"),
        (made_up("gpg", size=9), made_up("lead", size=9), "there are too few test pairs to tell"),
        (made_up("gpg"), made_up("lead"), "gpg beats the lead baseline"),
    ],
)
def test_the_first_sentence_says_whether_any_model_beats_the_lead(no_plots, tmp_path, gpg, lead, said):
    write_report(tmp_path, "quick", [lead, gpg], [], {"news": FACTS})
    assert top(tmp_path).splitlines()[2].startswith(f"- On news, {said}")


def test_the_k_plot_has_the_baseline_of_the_same_budget_and_never_the_main_one(no_plots, tmp_path):
    def levels(sweep):
        ((ours, _),) = plots.plot_k(Figure(), Study("news", FACTS, all_systems(), sweep))
        return [line.get_ydata()[0] for line in ours.lines if line.get_label() == "pointer_gen"]

    shortened = made_up("pointer_gen", extra_nats=0.4)
    assert levels(sweep_of(FALLING)) == []
    assert levels([*sweep_of(FALLING), shortened]) == [shortened.test["ppl_word"]]
    write_report(tmp_path, "quick", all_systems(), [*sweep_of(FALLING), shortened], {"news": FACTS})
    assert [float(row["baseline_ppl_word"]) for row in sheet(tmp_path, "k_sweep.csv")] == pytest.approx(
        [shortened.test["ppl_word"]] * 4
    )


def test_a_run_with_no_sweep_has_the_papers_panel_alone():
    assert [len(row) for row in plots.plot_k(Figure(), Study("news", FACTS, all_systems(), []))] == [1]


def test_one_example_is_drawn_among_those_with_an_edit():
    drawn = choose_rows(50)
    assert choose_rows(50, edited=[*drawn, 7]) == drawn | {7: "edit"}


def test_a_long_source_is_cut_at_a_words_end():
    for start in range(9):
        opening = EXAMPLE.model_copy(update={"source": "x" * start + " 50,000 okapis" * 200}).opening
        assert opening.endswith((" 50,000 […]", " okapis […]")) and 1190 < len(opening) < 1210
    assert 1190 < len(EXAMPLE.model_copy(update={"source": "雨 " + "雨" * 5000}).opening) < 1210


def test_the_drawn_examples_ignore_the_scores_and_the_others_are_the_extremes():
    gains = [row - 20.0 for row in range(50)]
    chosen, drawn = choose_rows(50, gains), choose_rows(50)
    assert len(drawn) == SEEDED and drawn.items() <= chosen.items()
    others = sorted(set(range(50)) - drawn.keys())
    assert [row for row in chosen if chosen[row] == "gain"] == others[:-3:-1]
    assert [row for row in chosen if chosen[row] == "loss"] == others[:2]
    assert choose_rows(2, [0, 0]) == {0: "seeded", 1: "seeded"} and choose_rows(50, [0] * 50) == drawn


def test_examples_stay_text_and_a_recorded_study_has_none(workspace, no_plots):
    folder = paths.REPORTS / "smoke"
    write_report(folder, "smoke", all_systems(), [], {"news": FACTS}, examples=[EXAMPLE])
    markdown, html = pages(folder)
    for page in (MarkdownIt().render(markdown), html):
        assert "<script>" not in page and "&lt;b&gt;" in page and "*zebra* | $\\x" in page
        assert re.search(r"okapi</\w+><sub>(<bdi>)?zebra<", page)
    assert json.loads((folder / "examples.jsonl").read_text())["source"] == HOSTILE
    record("kept", whole=True)
    files = [file for file in (paths.STUDIES / "kept").rglob("*") if file.is_file()]
    assert not re.search(rb"zebra|okapi|tapir|giraffe|xamples", b"".join(file.read_bytes() for file in files))
    assert "Evidence for the claims" in pages(paths.STUDIES / "kept")[1]


def test_a_study_that_may_quote_keeps_the_drawn_examples_and_no_chosen_one(workspace, no_plots):
    drawn = EXAMPLE.model_copy(update={"reason": "seeded", "id": "2401.00001"})
    chosen = EXAMPLE.model_copy(update={"reason": "gain", "id": "2401.00002"})
    write_report(
        paths.REPORTS / "smoke", "smoke", all_systems(), [], {"news": FACTS}, examples=[drawn, chosen]
    )
    record("kept", quote=True, whole=True)
    for whole, kept in zip(pages(paths.REPORTS / "smoke"), pages(paths.STUDIES / "kept"), strict=True):
        assert drawn.id in whole and chosen.id in whole and "examples.jsonl" in whole
        assert drawn.id in kept and chosen.id not in kept and "examples.jsonl" not in kept


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
def test_every_table_compiles_with_booktabs_alone_whatever_the_text(no_plots, tmp_path):
    words = ["\\input{x}", "50%_#&$^~", "[Zürich]", "*中文", "<a|b>", "😀é"]
    frequent = [EditCount(source_word=word, written=word, count=1) for word in words]
    edits = Edits(variant="gpg", words=9, total=frequent[0], frequent=frequent, replacements=[])
    names = [f"my_corpus_{number}" for number in range(9)]
    results = [made_up(variant, name, size=30) for name in names for variant in ("gpg", "pointer_gen")]
    write_report(
        tmp_path, "my_profile", results, [], dict.fromkeys(names, FACTS), {names[0]: Analysis(edits=[edits])}
    )
    tex = (tmp_path / "results.tex").read_text(encoding="ascii")
    assert tex.count(r"\caption") == pages(tmp_path)[1].count("<table") > 52
    compiled(tmp_path)


def compiled(folder):
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{results}\end{document}"
    (folder / "paper.tex").write_text(paper)
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=folder, input=b"", capture_output=True)
    assert done.returncode == 0, done.stdout[-600:]
    return done.stdout


def test_latex_tables_are_flat_fit_the_page_and_have_every_figure(no_plots, tmp_path):
    write_report(tmp_path, "quick", all_systems(seeds=(1, 2)), sweep_of(FALLING), {"news": FACTS})
    tex = (tmp_path / "results.tex").read_text(encoding="ascii")
    assert set(re.findall(r"\\(begin|end)\{tabular", tex)[::2]) == {"begin"}
    assert set(re.findall(r"\\(begin|end)\{tabular", tex)[1::2]) == {"end"}
    cells = " ".join(re.findall(r"<td.*?</td>", pages(tmp_path)[1]))
    assert sorted(re.findall(r"\d+\.\d+", tex)) == sorted(re.findall(r"\d+\.\d+", cells))
    if shutil.which("pdflatex"):
        assert b"Overfull" not in compiled(tmp_path)
