"""Takes in what DVC cannot watch by itself: every path that params.yaml names.

Each stage that uses such a path depends on a small record here, which holds the path's hash.
"""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gpg.corpora.links import read_links
from gpg.corpora.readers import log_reading
from gpg.corpora.readers.rows import Row
from gpg.corpora.readers.summaries import read_summaries
from gpg.corpora.splitting import read_test_set
from gpg.errors import DataError
from gpg.files import copy_folder, located, new_folder, path_hash
from gpg.pipeline import paths, records
from gpg.pipeline.checks import checked_profile, models_by_stage, refuse_paths
from gpg.pipeline.records import Named, Source
from gpg.pipeline.results.code import code_outside_the_package
from gpg.settings.columns import FileSettings
from gpg.settings.params import Params
from gpg.settings.schema import Profile

log = logging.getLogger(__name__)


class _Hashes:
    """Of the paths that params.yaml names, in this run and in the last."""

    def __init__(self) -> None:
        self.earlier = records.left_over(paths.intake_file("hashes"), dict[str, str]) or {}
        self.now: dict[str, str] = {}

    def named(self, name: str | None) -> Named:
        if name and name not in self.now:
            if paths.named(name).exists():
                self.now[name] = path_hash(paths.named(name))
            elif name in self.earlier:
                # As in a clone that has pulled the outputs, and lacks the files that they were made from.
                log.warning("%s: not here, so it is taken to be as it was in the last run.", name)
                self.now[name] = self.earlier[name]
        return Named(name=name, sha256=self.now.get(name or ""))


def take_in(params: Params) -> None:
    """Writes data/intake anew, and data/start where `start_from` has changed."""
    refuse_paths(params)
    hashes = _Hashes()
    found: dict[Path, Any] = {paths.intake_file("start"): _take_start(params, hashes)}
    profiles = {}
    for corpus in params.corpora:
        profiles[corpus] = checked_profile(params, corpus)
        found[paths.source_file(corpus)] = _source(params, corpus, profiles[corpus], hashes)
    for stage, names in models_by_stage(params, profiles.values()).items():
        found[paths.models_file(stage)] = [model for model in map(hashes.named, names) if model.sha256]
    links = {name: read_links(paths.named(path)) for name, path in params.links.items()}
    test_sets = {
        name: read_test_set(located(path), params.columns.get(name, FileSettings()))
        for name, path in params.test_sets.items()
    }
    found |= {
        # DVC can watch only params that are in the file, which may lack these two.
        paths.intake_file("evaluate"): {corpus: profile.evaluate for corpus, profile in profiles.items()},
        paths.intake_file("entries"): params.models,
        paths.intake_file("links"): links,
        paths.intake_file("test_sets"): test_sets,
        paths.intake_file("systems"): _read_systems(params),
        paths.intake_file("hashes"): hashes.now,
        paths.intake_file("code"): code_outside_the_package(),
    }
    with new_folder(paths.INTAKE) as folder:
        for path, value in found.items():
            records.save(folder / path.relative_to(paths.INTAKE), value)


def _source(params: Params, corpus: str, profile: Profile, hashes: _Hashes) -> Source:
    name, columns = params.source(corpus), params.columns.get(corpus, FileSettings())
    source = Source(file=hashes.named(name), columns=columns, limits=profile.download)
    is_gone = name and source.file.sha256 and not paths.named(name).exists()
    if is_gone and source != records.left_over(paths.source_file(corpus), Source):
        raise DataError(f"{name}: not here, and it must be read again, since its settings changed. Fetch it.")
    return source


def _read_systems(params: Params) -> dict[str, dict[str, tuple[str, list[Row]]]]:
    """Each file and its rows, by corpus and name. `validate` pairs them, once the test pairs are known."""
    found: dict[str, dict[str, tuple[str, list[Row]]]] = {}
    for name, files in params.systems.items():
        for corpus, file in files.items():
            if corpus in params.corpora:
                if not paths.named(file).is_file():
                    raise DataError(f"{file}: no such file. Check systems.{name}.{corpus} in params.yaml.")
                summaries = read_summaries(paths.named(file))
                log_reading(file, summaries.reading)
                found.setdefault(corpus, {})[name] = file, summaries.rows
    return found


def _take_start(params: Params, hashes: _Hashes) -> Named:
    """Copies the model that `start_from` names, so that fine-tuning is tied to those weights."""
    name, copy = params.start_from, str(paths.START)
    start = Named(name=name) if _starts_from_its_own_output(params) else hashes.named(name)
    found = path_hash(paths.START) if paths.START.exists() else None
    is_whole = found and found == hashes.earlier.get(copy, found)
    if name is None:
        with new_folder(paths.START) as folder:  # DVC keeps no empty folder.
            (folder / "unused.txt").write_text("start_from is not set.\n", encoding="utf-8")
    elif not is_whole or start != records.left_over(paths.intake_file("start"), Named):
        from gpg.loading import model_folder, open_model  # These import PyTorch.

        with TemporaryDirectory() as scratch:
            folder = model_folder(located(name), Path(scratch))
            open_model(folder, "cpu")  # Refuses what is no whole model.
            copy_folder(folder, paths.START)
    hashes.named(copy)
    return start


def _starts_from_its_own_output(params: Params) -> bool:
    """Following such a model would fine-tune it again at every run, so its first copy stays."""
    start = Path(params.start_from or "").resolve()
    outputs = (root / corpus for root in (paths.MODELS, paths.TRAINING) for corpus in params.corpora)
    return any(start.is_relative_to(output.resolve()) for output in outputs)
