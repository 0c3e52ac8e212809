"""`gpgsum bench --model`: trained weights on real texts, with their own shortcuts and with none."""

import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from gpg.api.model import Model
from gpg.api.options import Options
from gpg.decoding.engine import EngineSearcher
from gpg.decoding.searcher import Search
from gpg.errors import DataError
from gpg.evaluation.speed.measure import Work, in_turns, machine, search_path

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

    timed: dict[tuple[str, str], Work] = {}
    exact: dict[tuple[str, str], Work] = {}
    for name, model in models.items():
        how = Options().search(model)
        timed["summarize_plain", name] = partial(model.write, texts, how._replace(needs_words=False))
        timed["summarize", name] = partial(model.write, texts, how)
        timed["search", name] = partial(search, model, how)
        exact["search_exact", name] = partial(search, model, Options(exact=True).search(model))
    cases: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for (case, name), taken in (in_turns(timed, device, ROUNDS) | in_turns(exact, device, 1)).items():
        by_engine = isinstance(models[name].searcher, EngineSearcher) and (case, name) in timed
        cases[case][name] = {
            "per_second": len(texts) / taken,
            "path": "engine" if by_engine else search_path(device),
        }

    def start(*arguments: str) -> None:
        line = " ".join(texts[0].split()).encode()
        subprocess.run([sys.executable, "-c", *arguments], input=line, capture_output=True, check=True)

    summarize = COMMAND, "summarize", "--separator", "none", "--device", device.type, "--model"
    works = {name: partial(start, *summarize, name) for name in models} | {"": partial(start, IMPORT)}
    starts = in_turns(works, device, ROUNDS)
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
