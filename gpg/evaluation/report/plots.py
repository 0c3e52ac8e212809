"""The plots. Each has a pair of panels for every corpus: in most, this run's and then the paper's."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gpg.evaluation.study import BASELINE, LABELS, Study

Plot = Callable[[Study, Axes, Axes], None]

_INK, _MUTED = "#1d2433", "#5b6475"
# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
_COLOURS = {
    "seq2seq": "#009E73",
    "pointer_gen": "#E69F00",
    "gpg": "#0072B2",
    "gpg_ptr": "#56B4E9",
    "references": "#c3c8d1",
}
_COPIED: dict[str, Any] = {"facecolor": "#44506b", "edgecolor": "white", "label": "copied"}
_EDITED: dict[str, Any] = {"facecolor": "#CC79A7", "edgecolor": "white", "hatch": "//", "label": "edited"}
_LINES = ("o-", "#44506b"), ("s--", "#CC79A7"), ("^:", "#D55E00")
_PANEL_INCHES = 4.7, 3.3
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


def _title(axes: Axes, title: str, *notes: str) -> None:
    axes.set_title(title, loc="left", fontweight="bold", fontsize=11, pad=21)
    note = ", ".join(filter(None, notes))
    place: dict[str, Any] = {"xycoords": "axes fraction", "xytext": (0, 8), "textcoords": "offset points"}
    axes.annotate(note, (0, 1), color=_MUTED, fontsize=9, **place)


def _titles(study: Study, ours: Axes, paper: Axes, by_eye: bool, note: str = "") -> None:
    _title(ours, f"This run: {study.corpus}", f"{study.facts.train:,} training pairs", note)
    data = "whole corpus" if study.counterpart else "from other data"
    _title(paper, f"The paper: {study.published.title}", data, "read by eye" if by_eye else "")
    paper.set_facecolor("#f7f6f2")


def _leave_empty(axes: Axes, reason: str) -> None:
    axes.text(0.5, 0.5, reason, ha="center", va="center", color=_MUTED, transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def _short(share: float) -> str:
    return f"{share:.0f}" if share >= 9.95 or share == 0 else f"{share:.1f}"


def _draw_curve(axes: Axes, by_k: Mapping[int, float], baseline: float | None) -> None:
    axes.plot(list(by_k), list(by_k.values()), "o-", color=_COLOURS["gpg"], linewidth=2, label="gpg")
    if baseline is not None:
        axes.axhline(baseline, color=_COLOURS[BASELINE], linestyle="--", linewidth=2, label=BASELINE)
    axes.set(xticks=list(by_k), xlabel="k, candidates in training", ylabel="Test perplexity per word")
    axes.margins(y=0.15)
    axes.grid(axis="y")
    axes.legend()


def plot_k(study: Study, ours: Axes, paper: Axes) -> None:
    budget = study.facts.sweep_budget
    _titles(study, ours, paper, True, f"{budget:.0%} of the steps" if study.sweep and budget < 1 else "")
    _draw_curve(paper, study.published.perplexity_by_k, study.published.figures[BASELINE]["ppl_word"])
    if not study.sweep:
        _leave_empty(ours, "This run has no sweep over k")
        return
    baseline = study.sweep_baseline
    by_k = {k: figures["ppl_word"].value for k, figures in study.sweep.items()}
    _draw_curve(ours, by_k, baseline.test["ppl_word"] if baseline else None)


def _draw_abstraction(axes: Axes, figures: Mapping[str, Mapping[str, float]]) -> None:
    systems = [system for system in _COLOURS if system in figures]
    if not systems:
        _leave_empty(axes, "This run has no model")
        return
    metrics = [metric for metric in LABELS if metric.startswith("nn") and metric in figures[systems[0]]]
    width = 0.88 / len(systems)
    for index, system in enumerate(systems):
        shares = {x: figures[system][metric] for x, metric in enumerate(metrics) if metric in figures[system]}
        places = [x + (index - (len(systems) - 1) / 2) * width for x in shares]
        bars = axes.bar(places, list(shares.values()), width * 0.9, color=_COLOURS[system], label=system)
        upright = 90 if len(metrics) * len(systems) > 15 else 0  # Level labels would touch.
        labels = [_short(share) for share in shares.values()]
        axes.bar_label(bars, labels, fontsize=8, padding=2, rotation=upright)
    axes.set_xticks(range(len(metrics)), [LABELS[metric] for metric in metrics])
    axes.set(ylim=(0, 112), ylabel="Not in the source (%)")
    axes.grid(axis="y")
    spacing: dict[str, Any] = {"handlelength": 0.8, "handletextpad": 0.3, "columnspacing": 0.7}
    axes.legend(loc="upper right", bbox_to_anchor=(1.02, -0.1), ncols=5, borderaxespad=0, **spacing)


def plot_abstraction(study: Study, ours: Axes, paper: Axes) -> None:
    _titles(study, ours, paper, False)
    values = {
        system: {metric: figure.value for metric, figure in figures.items()}
        for system, figures in study.systems.items()
    }
    _draw_abstraction(ours, values)
    _draw_abstraction(paper, study.published.figures)


def _draw_pointing(axes: Axes, shares: Mapping[str, tuple[float, float]]) -> None:
    for x, (copied, edited) in enumerate(shares.values()):
        axes.bar(x, copied, 0.55, **_COPIED)
        axes.bar(x, edited, 0.55, bottom=copied, **_EDITED)
        label = " + ".join(f"{round(share, 1):g}" for share in (copied, edited) if share)
        axes.text(x, copied + edited + 2, label, ha="center")
    axes.set_xticks(range(len(shares)), list(shares))
    middle = (len(shares) - 1) / 2
    axes.set(xlim=(middle - 1.5, middle + 1.5), ylim=(0, 112), ylabel="Tokens pointed at (%)")
    axes.grid(axis="y")
    handles = [Patch(**_COPIED), Patch(**_EDITED)]
    axes.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=2, borderaxespad=0)


def plot_copy_ratio(study: Study, ours: Axes, paper: Axes) -> None:
    _titles(study, ours, paper, True)
    _draw_pointing(paper, study.published.pointing)
    shares = {
        system: (figures["point_copied"].value, figures["point_edited"].value)
        for system, figures in study.systems.items()
        if "point_total" in figures and figures["point_total"].value > 0
    }
    if shares:
        _draw_pointing(ours, shares)
    else:
        _leave_empty(ours, "No model of this run points")


def plot_dial(study: Study, rouge: Axes, novelty: Axes) -> None:
    dial = study.analysis.dial
    panels = [
        (rouge, "ROUGE", "F1", ("rouge1", "rougeL", "rouge2")),
        (novelty, "Novelty", "Not in the source (%)", ("nn3", "nn2", "nn1")),
    ]
    for axes, title, unit, metrics in panels:
        note = f"{dial.variant}, {dial.documents} validation pairs" if dial else ""
        _title(axes, f"{title}: {study.corpus}", note)
        if dial is None:
            _leave_empty(axes, "No model of this run has a gate")
            continue
        labels = [point.label for point in dial.points]
        for metric, (style, colour) in zip(metrics, _LINES, strict=True):
            values = [point.figures[metric] for point in dial.points]
            axes.plot(labels, values, style, color=colour, linewidth=2, label=LABELS[metric])
        axes.set(xlabel="← generating      pointing      copying and editing →", ylabel=unit)
        axes.set_ylim(0, 1.2 * max(axes.get_ylim()[1], 1))
        axes.grid(axis="y")
        axes.legend(loc="upper center", ncols=3, borderaxespad=0, columnspacing=1)


def draw(plot: Plot, studies: Sequence[Study], columns: int, form: Literal["png", "pdf"]) -> bytes:
    """Two columns put the paper beside this run. One column suits a phone."""
    rows = 2 * len(studies) // columns
    width, height = _PANEL_INCHES
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(width * columns, height * rows))
        figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.1)
        panels = figure.subplots(rows, columns, squeeze=False).reshape(-1, 2)
        for study, (ours, paper) in zip(studies, panels, strict=True):
            plot(study, ours, paper)
        file = io.BytesIO()
        # With no date, the same figures give the same bytes.
        figure.savefig(
            file, format=form, dpi=150, metadata={"Software" if form == "png" else "CreationDate": None}
        )
    return file.getvalue()
