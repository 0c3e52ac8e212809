"""`gpgsum bench --model`: trained weights on real texts, with their own shortcuts and with none."""

import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from gpg.api.model import Model
from gpg.api.options import Options
from gpg.decoding.engine import EngineSearcher
from gpg.decoding.searcher import Search
from gpg.errors import DataError
from gpg.evaluation.speed.measure import in_turns, machine, search_path

MOST_TEXTS, TRANSFORMER_TEXTS = 256, 16
ROUNDS = 5
IMPORT, COMMAND = "import os, torch; os._exit(0)", "from gpg.cli import main; main()"


def time_models(models: Mapping[str, Model], texts: Sequence[str]) -> dict[str, Any]:
    """In documents a second. docs/speed.md explains each case."""
    if not texts:
        raise DataError("bench: every text is blank. Give another --file.")
    if any(model.is_slow for model in models.values()):
        texts = texts[:TRANSFORMER_TEXTS]
    device = next(iter(models.values())).network.device
    pieces: dict[tuple[Model, bool], list[list[int]]] = {}

    def search(model: Model, how: Search) -> None:
        found = model.searcher.search(texts, how, lambda _, found: [best[0].tokens for best in found])
        pieces[model, how.exact] = found

    cases: dict[str, dict[str, dict[str, Any]]] = {}
    for case, work in {
        "search": search,
        "search_exact": search,
        "summarize_plain": lambda model, how: model.write(texts, how._replace(needs_words=False)),
        "summarize": lambda model, how: model.write(texts, how),
    }.items():
        options, cases[case] = Options(exact=case == "search_exact"), {}
        works = {name: partial(work, model, options.search(model)) for name, model in models.items()}
        for name, taken in in_turns(works, device, 1 if options.exact else ROUNDS).items():
            by_engine = isinstance(models[name].searcher, EngineSearcher) and not options.exact
            path = "engine" if by_engine else search_path(device)
            cases[case][name] = {"per_second": len(texts) / taken, "path": path}

    def start(*arguments: str) -> None:
        line = " ".join(texts[0].split()).encode()
        subprocess.run([sys.executable, "-c", *arguments], input=line, capture_output=True, check=True)

    summarize = COMMAND, "summarize", "--separator", "none", "--device", device.type, "--model"
    works = {name: partial(start, *summarize, name) for name in models} | {"": partial(start, IMPORT)}
    starts, cases["command"] = in_turns(works, device, ROUNDS), {}
    for name, model in models.items():
        own = cases["search"][name]
        pairs = zip(pieces[model, False], pieces[model, True], strict=True)
        own["equal_to_exact"] = sum(ours == theirs for ours, theirs in pairs) / len(texts)
        own["times_exact"] = own["per_second"] / cases["search_exact"][name]["per_second"]
        cases["command"][name] = {"per_second": 1 / starts[name], "path": own["path"]}
        cases["command"][name] |= {"ms": 1000 * starts[name], "times_import": starts[name] / starts[""]}
    for copier in [name for name, model in models.items() if model.config.variant == "pointer_gen"][:1]:
        for systems in cases.values():
            for figures in systems.values():
                figures["times_pointer_gen"] = figures["per_second"] / systems[copier]["per_second"]
    return {"machine": machine(device) | {"documents": len(texts)}, "cases": cases}
