"""Stands in for a host on which only a registered model's requirements.txt was installed."""

import os
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def only_requirements(store):
    """An environment in which Python cannot import what the store's one model does not require."""
    waiting = list(map(Requirement, next(store.rglob("requirements.txt")).read_text().splitlines()))
    seen = set()
    while waiting:
        wanted = waiting.pop()
        for extra in {"", *wanted.extras}:
            if (key := (canonicalize_name(wanted.name), extra)) not in seen:
                seen.add(key)
                needs = map(Requirement, metadata.requires(wanted.name) or ())
                waiting += [one for one in needs if not one.marker or one.marker.evaluate({"extra": extra})]
    installed = {name for name, _ in seen} | {"pip", "gpg-summarizer"}  # The model has its own copy of ours.
    absent = [
        module
        for module, owners in metadata.packages_distributions().items()
        if installed.isdisjoint(map(canonicalize_name, owners))
    ]
    assert "dvc" in absent
    (store / "site").mkdir()
    (store / "site/sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({absent}))\n")
    return os.environ | {"PYTHONPATH": str(store / "site")}
