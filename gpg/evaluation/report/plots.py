"""The plots. Each has rows of panels for every corpus: in most, this run's and then the paper's."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, TypeVar

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from gpg.evaluation.analysis import Dial
from gpg.evaluation.metrics import KINDS
from gpg.evaluation.study import BASELINE, LABELS, Study

Rows = Iterator[list[Axes]]
Plot = Callable[[Figure, Study], Rows]  # Adds its panels to the figure.
Values = Mapping[str, Mapping[str, float]]  # By system and metric.
T = TypeVar("T")

_INK, _MUTED = "#1d2433", "#5b6475"
# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = {
    "seq2seq": "#009E73",
    "pointer_gen": "#E69F00",
    "gpg": "#0072B2",
    "gpg_ptr": "#56B4E9",
    "references": "#c3c8d1",
}
_FURTHER_COLOURS = "#D55E00", "#CC79A7", "#1d2433", "#F0E442", "#882255", "#999933", "#332288", "#8c6d46"
_COPIED: dict[str, Any] = {"facecolor": "#44506b", "edgecolor": "white", "label": "copied"}
_EDITED: dict[str, Any] = {"facecolor": "#CC79A7", "edgecolor": "white", "hatch": "//", "label": "edited"}
_LINES = ("o-", "#44506b"), ("s--", "#CC79A7"), ("^:", "#D55E00")
_PANEL_WIDTH, _PANEL_HEIGHT = 4.7, 3.3  # In inches.
_INCHES_A_SYSTEM = 0.15  # Of height, for the name of each that is not the paper's.
_LEGEND_LETTERS = 60  # In a row.
_STYLE = {
    "font.size": 10,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "text.color": _INK,
    "text.parse_math": False,
    "axes.labelcolor": _MUTED,
    "axes.edgecolor": "#9aa2b1",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "xtick.color": _MUTED,
    "ytick.color": _MUTED,
    "grid.color": "#e4e7ec",
    "legend.frameon": False,
    "legend.fontsize": 9,
}


def _panel(figure: Figure, title: str, *notes: str) -> Axes:
    axes = figure.add_subplot()
    axes.set_title(title, loc="left", fontweight="bold", fontsize=11, pad=21)
    note = ", ".join(filter(None, notes))
    place: dict[str, Any] = {"xycoords": "axes fraction", "xytext": (0, 8), "textcoords": "offset points"}
    axes.annotate(note, (0, 1), color=_MUTED, fontsize=9, **place)
    return axes


def _beside_the_paper(
    figure: Figure, study: Study, draw: Callable[[Axes, T], None], ours: T, papers: T, notes: tuple[str, str]
) -> Rows:
    """With no figures of this run, the paper's panel stands alone. `notes` has one for each of the two."""
    row = []
    if ours:
        size = f"{study.facts.train:,} training pairs"
        row.append(_panel(figure, f"This run: {study.corpus}", size, notes[0]))
        draw(row[-1], ours)
    data = "whole corpus" if study.counterpart else "from other data"
    paper = _panel(figure, f"The paper: {study.published.title}", data, notes[1])
    paper.set_facecolor("#f7f6f2")
    draw(paper, papers)
    yield [*row, paper]


def _short(height: float, decimals_below: float) -> str:
    return f"{height:.1f}" if 0 < height < decimals_below else f"{height:.0f}"


def _draw_curve(axes: Axes, curve: Mapping[int | None, float]) -> None:
    """The baseline has no k."""
    by_k = {k: value for k, value in curve.items() if k}
    axes.plot(list(by_k), list(by_k.values()), "o-", color=COLOURS["gpg"], linewidth=2, label="gpg")
    if None in curve:
        axes.axhline(curve[None], color=COLOURS[BASELINE], linestyle="--", linewidth=2, label=BASELINE)
    axes.set(xticks=list(by_k), xlabel="k, candidates in training", ylabel="Test perplexity per word")
    axes.margins(y=0.15)
    axes.grid(axis="y")
    axes.legend()


def plot_k(figure: Figure, study: Study) -> Rows:
    paper, budget = study.published, study.settings.sweep.budget
    ours: dict[int | None, float] = {k: figures["ppl_word"].value for k, figures in study.sweep.items()}
    papers: dict[int | None, float] = {None: paper.figures[BASELINE]["ppl_word"]}
    papers.update(paper.perplexity_by_k.items())
    if study.sweep_baseline:
        ours[None] = study.sweep_baseline.test["ppl_word"]
    note = f"{budget:.0%} of the steps" if budget < 1 else ""
    return _beside_the_paper(figure, study, _draw_curve, ours, papers, (note, "read by eye"))


def _values(study: Study) -> Values:
    return {name: {m: one.value for m, one in figures.items()} for name, figures in study.systems.items()}


def _draw_bars(axes: Axes, study: Study, values: Values, groups: Mapping[str, str], unit: str) -> None:
    """A group of bars for each metric, under its label. A system has one colour in every plot."""
    colours = COLOURS | dict(zip([*study.own, *study.outside], cycle(_FURTHER_COLOURS), strict=False))
    groups = {metric: label for metric, label in groups.items() if any(metric in v for v in values.values())}
    systems = [system for system in values if system in colours and values[system].keys() & groups]
    width, bar_count = 0.88 / len(systems), len(groups) * len(systems)
    upright = 90 * (bar_count > (15 if "%" in unit else 11))  # Level labels would touch.
    for index, system in enumerate(systems):
        heights = {x: values[system][metric] for x, metric in enumerate(groups) if metric in values[system]}
        places = [x + (index - (len(systems) - 1) / 2) * width for x in heights]
        bars = axes.bar(places, list(heights.values()), width * 0.9, color=colours[system], label=system)
        labels = [_short(height, 9.95 if "%" in unit else 100) for height in heights.values()]
        axes.bar_label(bars, labels, fontsize=min(8, 230 / bar_count), padding=2, rotation=upright)
    axes.set_xticks(range(len(groups)), list(groups.values()))
    axes.set(ylim=(0, 1.15 * max(axes.get_ylim()[1], 1)), ylabel=unit)
    axes.grid(axis="y")
    spacing: dict[str, Any] = {"handlelength": 0.8, "handletextpad": 0.3, "columnspacing": 0.7}
    inches = 0.45 if "\n" in "".join(groups.values()) else 0.28  # Below the groups' labels.
    below = axes.transAxes + ScaledTranslation(0, -inches, axes.figure.dpi_scale_trans)
    columns = max(1, _LEGEND_LETTERS // (max(map(len, systems)) + 1))
    axes.legend(
        loc="upper right",
        bbox_to_anchor=(1.02, 0),
        bbox_transform=below,
        ncols=columns,
        borderaxespad=0,
        **spacing,
    )


def plot_abstraction(figure: Figure, study: Study) -> Rows:
    def draw(axes: Axes, values: Values) -> None:
        groups = {metric: label for metric, label in LABELS.items() if metric.startswith("nn")}
        _draw_bars(axes, study, values, groups, "Not in the source (%)")
        axes.set_ylim(0, 112)

    ours: Values = {name: values for name, values in _values(study).items() if name != "lead"}
    return _beside_the_paper(figure, study, draw, ours, study.published.figures, ("", ""))


def plot_word_kinds(figure: Figure, study: Study) -> Rows:
    values = _values(study)
    shares = next(one for one in values.values() if "share_same" in one)
    labels = {kind: f"{label}\n{shares[f'share_{kind}']:.0f}% of words" for kind, label in KINDS.items()}
    nats = _panel(figure, f"Surprise: {study.corpus}", "at a reference's word; lower is better")
    written = _panel(figure, f"Written: {study.corpus}", "of the references' words")
    for axes, name, unit in [(nats, "nats", "Nats for one word"), (written, "written", "In the summary (%)")]:
        _draw_bars(axes, study, values, {f"{name}_{kind}": labels[kind] for kind in KINDS}, unit)
    yield [nats, written]


def _draw_pointing(axes: Axes, shares: Mapping[str, tuple[float, float]]) -> None:
    """Level bars leave room for any number of names."""
    for y, (copied, edited) in enumerate(shares.values()):
        axes.barh(y, copied, 0.55, **_COPIED)
        axes.barh(y, edited, 0.55, left=copied, **_EDITED)
        label = " + ".join(f"{round(share, 1):g}" for share in (copied, edited) if share)
        axes.text(copied + edited + 2, y, label, va="center", fontsize=9)
    axes.set_yticks(range(len(shares)), list(shares))
    axes.set(ylim=(max(len(shares), 3) - 0.5, -0.5), xlim=(0, 135), xticks=range(0, 101, 25))
    axes.set_xlabel("Tokens pointed at (%)")
    axes.grid(axis="x")
    handles = [Patch(**_COPIED), Patch(**_EDITED)]
    axes.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, -0.24), ncols=2, borderaxespad=0)


def plot_copy_ratio(figure: Figure, study: Study) -> Rows:
    shares = {
        system: (values["point_copied"], values["point_edited"])
        for system, values in _values(study).items()
        if values.get("point_total")
    }
    papers = study.published.pointing
    return _beside_the_paper(figure, study, _draw_pointing, shares, papers, ("", "read by eye"))


def plot_dial(figure: Figure, study: Study) -> Rows:
    def panel(dial: Dial, title: str, unit: str, *metrics: str) -> Axes:
        axes = _panel(
            figure, f"{title}: {study.corpus}", f"{dial.variant}, {dial.documents} validation pairs"
        )
        labels = [point.label for point in dial.points]
        for metric, (style, colour) in zip(metrics, _LINES, strict=True):
            values = [point.figures[metric] for point in dial.points]
            axes.plot(labels, values, style, color=colour, linewidth=2, label=LABELS[metric])
        axes.set(xlabel="← generating      pointing      copying and editing →", ylabel=unit)
        axes.set_ylim(0, 1.2 * max(axes.get_ylim()[1], 1))
        axes.grid(axis="y")
        axes.legend(loc="upper center", ncols=3, borderaxespad=0, columnspacing=1)
        return axes

    for dial in study.analysis.dials:
        rouge = panel(dial, "ROUGE", "F1", "rouge1", "rougeL", "rouge2")
        yield [rouge, panel(dial, "Novelty", "Not in the source (%)", "nn3", "nn2", "nn1")]


def _arrange(figure: Figure, rows: Sequence[Sequence[Axes]], height: float) -> None:
    grid = figure.add_gridspec(len(rows), max(map(len, rows)))
    figure.set_size_inches(_PANEL_WIDTH * grid.ncols, height * grid.nrows)
    for y, row in enumerate(rows):
        for x, axes in enumerate(row):
            axes.set_subplotspec(grid[y, x])
    # Not as the figure's own engine, which would do this slow work again for every file.
    ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.1).execute(figure)


def _saved(figure: Figure, form: str) -> bytes:
    """With no date, so that the same figures give the same bytes."""
    file = io.BytesIO()
    figure.savefig(file, format=form, metadata={"Software" if form == "png" else "CreationDate": None})
    return file.getvalue()


def draw(plot: Plot, studies: Sequence[Study]) -> tuple[bytes, bytes, bytes]:
    """As a PNG, as a PDF, and as a PNG with one panel a row, for a phone."""
    height = _PANEL_HEIGHT + _INCHES_A_SYSTEM * max(len(study.own) + len(study.outside) for study in studies)
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(dpi=150)
        rows = [row for study in studies for row in plot(figure, study)]
        _arrange(figure, rows, height)
        png, pdf = _saved(figure, "png"), _saved(figure, "pdf")
        _arrange(figure, [[axes] for row in rows for axes in row], height)
        return png, pdf, _saved(figure, "png")
