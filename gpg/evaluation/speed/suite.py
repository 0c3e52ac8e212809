"""The cases of `gpgsum bench`. All run in float32, on the same weights, batches, threads and device."""

import logging
import time
from collections.abc import Mapping
from contextlib import closing
from copy import deepcopy
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from gpg.decoding.generate import generate
from gpg.decoding.piece_keys import PieceKeys
from gpg.evaluation.speed.measure import (
    BASELINE_PATH,
    Work,
    in_turns,
    machine,
    matmul_flops,
    matmul_peak,
    peak_memory,
    search_path,
    seconds,
)
from gpg.evaluation.speed.plain import plain_generate, plain_step
from gpg.evaluation.speed.workload import LEARNING_RATE, SIZES, Size, make_network, make_pairs, skip_threshold
from gpg.model import products
from gpg.model.mixture import Mixture
from gpg.settings.schema import ComputeSettings, TrainSettings, parse
from gpg.text.batches import StoredCandidates, make_batch
from gpg.text.store import TokenStore
from gpg.training.update import Updater, make_accelerator

log = logging.getLogger(__name__)

COLUMNS = (
    "per_second",
    "ms",
    "times_plain",
    "times_plain_compiled",
    "times_exact",
    "times_pointer_gen",
    "equal_to_exact",
    "times_import",
    "peak_mb",
    "matmul_share",
)
REPEATS, TURNS = 3, 7
LARGE_BATCH = 32
# Every step of a search costs the same, and the exact sum over a long source takes a second for each.
EXACT_STEPS = 10


class Bench:
    def __init__(self, device: str) -> None:
        self.accelerator = make_accelerator(
            parse(ComputeSettings, {"device": device, "precision": "fp32"}, "bench")
        )
        self.device = self.accelerator.device
        self.cases: dict[str, dict[str, dict[str, Any]]] = {}

    def time(self, case: str, system: str, work: Work, items: int, warm_up: bool = True) -> dict[str, Any]:
        """Counting the arithmetic warms up. Work that takes many seconds is timed just once."""
        start = time.perf_counter()
        flops = matmul_flops(work) if warm_up and self.device.type == "cpu" else None
        if self.device.type != "cpu":
            work()  # Builds kernels and graphs, inside which the counter cannot see.
        repeats = REPEATS if warm_up and time.perf_counter() - start < 5 else 1
        with peak_memory(self.device) as peak:
            taken = seconds(work, self.device, repeats)
            figures: dict[str, Any] = {"per_second": items / taken, "peak_mb": peak() / 2**20}
        figures["path"] = BASELINE_PATH if system == "plain" else search_path(self.device)
        if flops:
            figures["gflops"] = flops / taken / 1e9
        self.cases.setdefault(case, {})[system] = figures
        log.info("%s, %s: %.3g a second", case, system, figures["per_second"])
        return figures

    def retime(self, case: str, works: Mapping[str, Work], items: int) -> None:
        """For systems so close that the machine's drift between them would decide their ratio."""
        for system, taken in in_turns(works, self.device, TURNS).items():
            figures = self.cases[case][system]
            if "gflops" in figures:
                figures["gflops"] *= items / taken / figures["per_second"]
            figures["per_second"] = items / taken

    def run(self, name: str, size: Size) -> None:
        store, candidates = make_pairs(size, size.train_batch)
        sample = make_batch(store, np.arange(max(1, min(store.size, 200 // size.target))), self.device)
        networks = {
            "gpg": make_network(size, "gpg", "joint", sample),
            "separable": make_network(size, "gpg", "separable", sample),
            "pointer_gen": make_network(size, "pointer_gen", "joint", sample),
        }
        gpg = networks["gpg"]
        skip = skip_threshold(gpg, sample, candidates)

        case = f"train_{name}"
        if name == "long":
            large, theirs = make_pairs(size, LARGE_BATCH)
            self.train(f"{case}_batch_{LARGE_BATCH}", "gpg", gpg, large, theirs, skip)
        self.train(case, "gpg", gpg, store, candidates, skip)
        self.train(case, "gpg_no_skipping", gpg, store, candidates, 0)
        if products.USES_ONE_DNN and self.device.type == "cpu":
            with patch.object(products, "USES_ONE_DNN", False):  # Shows what the library's choice is worth.
                self.train(case, "gpg_no_skipping_mkl", gpg, store, candidates, 0)
        for system in ("separable", "pointer_gen"):
            self.train(case, system, networks[system], store, None, 0)
        self.time(case, "plain", plain_step(deepcopy(gpg), store, candidates), store.size)

        case, fed = f"train_paper_{name}", make_network(size, "gpg", "joint", sample, input_feeding=True)
        store, candidates = make_pairs(size, size.paper_batch)
        self.train(case, "gpg_no_skipping", fed, store, candidates, 0)
        self.time(case, "plain", plain_step(deepcopy(fed), store, candidates), store.size)

        case = f"decode_{name}"
        source = make_batch(
            make_pairs(size, size.documents)[0], np.arange(size.documents), self.device
        ).source
        # As in a long file, the warm-up leaves every piece with its shortlist.
        works = {
            system: partial(generate, network, source, size.search(size.target), kept=PieceKeys(network))
            for system, network in networks.items()
        }
        for system, work in works.items():
            self.time(case, system, work, len(source) * size.target)
        self.retime(case, {name: works[name] for name in ("gpg", "pointer_gen")}, len(source) * size.target)
        steps = min(size.target, EXACT_STEPS)
        few, exact = source[: size.exact_documents], size.search(steps, exact=True)
        self.time(case, "gpg_exact", partial(generate, gpg, few, exact), len(few) * steps, False)
        self.time(case, "plain", partial(plain_generate, gpg, few, exact), len(few) * steps, False)

    def train(
        self,
        case: str,
        system: str,
        network: Mixture,
        store: TokenStore,
        candidates: StoredCandidates | None,
        skip: float,
    ) -> None:
        settings = TrainSettings(batch_size=store.size)
        update = Updater(deepcopy(network).train(), settings, self.accelerator, candidates, skip)
        with closing(update.gradients):
            step = partial(update, store, np.arange(store.size), LEARNING_RATE)
            self.time(case, system, step, store.size).update(path=update.gradients.path)


def run_benchmark(device: str = "auto", sizes: Mapping[str, Size] = SIZES) -> dict[str, Any]:
    """Training counts pairs a second, and decoding summary tokens."""
    bench = Bench(device)
    # On a shared machine one reading of the peak can be half the true one.
    peaks = [matmul_peak(bench.device)]
    for name in ("long", "short"):
        bench.run(name, sizes[name])
        peaks.append(matmul_peak(bench.device))
    cases, peak = bench.cases, max(peaks) / 1e9
    for systems in cases.values():
        for figures in systems.values():
            if "gflops" in figures:
                figures["matmul_share"] = figures["gflops"] / peak
            for other in ("plain", "pointer_gen"):
                if other in systems:
                    figures[f"times_{other}"] = figures["per_second"] / systems[other]["per_second"]
    speedup = {
        f"{work}_{name}": cases[f"{work}_{name}"]["gpg"]["times_plain"]
        for work in ("decode", "train")
        for name in ("long", "short")
    }
    exact = {
        case: systems[system]["times_plain"]
        for case, systems in sorted(cases.items())
        for system in ("gpg_no_skipping", "gpg_exact")
        if system in systems
    }
    speedup["decode_exact"] = exact["decode_long"]
    facts = machine(bench.device) | {"matmul_peak_gflops": peak}
    return {"machine": facts, "speedup": speedup, "exact_speedup": exact, "cases": cases}


def as_table(result: Mapping[str, Any]) -> str:
    rows = [(case, *row) for case, systems in result["cases"].items() for row in systems.items()]
    columns = [name for name in COLUMNS if any(name in figures for *_, figures in rows)]
    width = 2 + max(len(system) for _, system, _ in rows)
    facts = (
        f"{key} {round(value) if isinstance(value, float) else value}"
        for key, value in result["machine"].items()
    )
    header = f"{'case':<21}{'system':<{width}}{'path':<9}" + "".join(f"  {name:>8}" for name in columns)
    lines = [", ".join(facts), header]
    for case, system, figures in rows:
        cells = (f"{figures[name]:.2f}" if name in figures else "-" for name in columns)
        row = "".join(cell.rjust(max(len(name), 8) + 2) for cell, name in zip(cells, columns, strict=True))
        lines.append(f"{case:<21}{system:<{width}}{figures['path']:<9}{row}")
    return "\n".join(lines)
