"""Seeded bootstrap intervals and paired tests, over test documents and training seeds."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpg.evaluation.metrics import figures_from_sums
from gpg.evaluation.record import Evaluation
from gpg.files import value_hash

Floats = NDArray[np.float64]
Verdict = Literal["supported", "partly supported", "inconclusive", "contradicted", "not measured"]

# With the observed sample that makes 2,000, of which 50 lie in each tail of a 95% interval.
RESAMPLES = 1999
_TAIL = (RESAMPLES + 1) // 40
# On fewer documents a bootstrap is too sure of itself, so none is made.
MIN_DOCUMENTS = 30
_CHUNK = 50


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """A figure's mean over seeds, its standard deviation over them, and its value in each resample."""

    value: float
    spread: float | None = None
    draws: Floats | None = None

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Paired, because all systems on one test set are given the same resamples of its documents."""
        draws = None if self.draws is None or other.draws is None else self.draws - other.draws
        return Estimate(self.value - other.value, draws=draws)

    @property
    def interval(self) -> Interval | None:
        if self.draws is None:
            return None
        ordered = np.sort(self.draws)
        return Interval(float(ordered[_TAIL - 1]), float(ordered[-_TAIL]))

    @property
    def with_bounds(self) -> tuple[float, float | None, float | None]:
        """The value, and the two ends of its interval if it has one."""
        low, high = self.interval or (None, None)
        return self.value, low, high

    @property
    def p_value(self) -> float | None:
        """Two-sided, against zero. It is at most 0.05 exactly when the interval leaves zero out."""
        if self.draws is None:
            return None
        beyond = min(int((self.draws <= 0).sum()), int((self.draws >= 0).sum()))
        return min(1.0, 2 * (beyond + 1) / (RESAMPLES + 1))

    @property
    def direction(self) -> int:
        """1 or -1 where the test shows the figure to be above or below zero, else 0."""
        interval = self.interval
        return 0 if interval is None else (interval.low > 0) - (interval.high < 0)

    def beats(self, other: "Estimate", better: int = 1) -> bool:
        """Whether the paired interval shows this figure to be the higher (1), or the lower (-1)."""
        return (self - other).direction * better > 0

    def verdict(self, expected: int = 1) -> Verdict:
        """On the claim that the figure is above zero (1), or below it (-1)."""
        if self.direction == 0:
            return "inconclusive"
        return "supported" if self.direction == expected else "contradicted"


Figures = dict[str, Estimate]  # By metric.


def minus(first: Figures, second: Figures, metrics: Iterable[str]) -> Figures:
    """The paired differences in those of these metrics that both have."""
    return {name: first[name] - second[name] for name in metrics if name in first and name in second}


def drawn_sources(sources: Iterable[str], share: float) -> set[str]:
    """About this share, by the text alone: every system gets the same, in any order or subset of them."""
    return {source for source in sources if int(value_hash(source)[:8], 16) / 16**8 < share}


def resampled_sums(columns: Floats) -> Floats:
    """Each column's sum in each resample of the rows: (N,C) -> (RESAMPLES,C). Only N decides the draws."""
    size = len(columns)
    rng = np.random.default_rng(0)
    sums = []
    for start in range(0, RESAMPLES, _CHUNK):
        rows = rng.integers(size, size=(min(_CHUNK, RESAMPLES - start), size))
        sums.append(np.array([np.bincount(row, minlength=size) for row in rows], dtype=float) @ columns)
    return np.concatenate(sums)


def ratios(parts: Mapping[str, np.ndarray], whole: np.ndarray) -> Figures:
    """Each part's sum over the whole's, given one value of each per document."""
    if not (parts and whole.any()):
        return {}
    columns = np.array([whole, *parts.values()], dtype=float).T
    sums = resampled_sums(columns) if len(whole) >= MIN_DOCUMENTS else None
    return {
        name: Estimate(
            float(part.sum() / whole.sum()),
            draws=None if sums is None else sums[:, index] / np.maximum(sums[:, 0], 1),
        )
        for index, (name, part) in enumerate(parts.items(), 1)
    }


def _resampled_figures(runs: Sequence[Evaluation]) -> dict[str, Floats]:
    size = min(run.size for run in runs)
    if size < MIN_DOCUMENTS:
        return {}
    names = list(runs[0].documents)
    columns = np.array([run.documents[name] for name in names for run in runs]).T
    sums = resampled_sums(columns).reshape(RESAMPLES, len(names), len(runs))
    by_seed = figures_from_sums({name: sums[:, index] for index, name in enumerate(names)}, size)
    # Two systems' trainings are independent even where their seeds are equal, so each draws its own seeds.
    # A model that changes only the search shares the trainings of the one that it is like, and so its draws.
    first = runs[0]
    trained = first.like if first.like and all(key.startswith("decode.") for key in first.changes) else None
    rng = np.random.default_rng(zlib.crc32(f"{trained or first.variant} {first.k}".encode()))
    seeds = rng.integers(len(runs), size=(RESAMPLES, len(runs)))
    return {name: np.take_along_axis(draws, seeds, axis=1).mean(axis=1) for name, draws in by_seed.items()}


def estimate(runs: Sequence[Evaluation]) -> Figures:
    """The test figures of one system, given its runs on one test set, one for each seed."""
    values = {name: [run.test[name] for run in runs] for name in runs[0].test}
    if "point_copied" in values:  # The first release's evaluations lack the sum.
        values["point_total"] = [run.test["point_copied"] + run.test["point_edited"] for run in runs]
    draws = _resampled_figures(runs)
    return {
        name: Estimate(fmean(by_seed), stdev(by_seed) if len(runs) > 1 else None, draws.get(name))
        for name, by_seed in values.items()
    }
