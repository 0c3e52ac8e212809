"""Takes in all that comes from outside the pipeline: params.yaml, and every path that it names."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from gpg.corpora.further_tests import read_test_set
from gpg.corpora.links import read_links
from gpg.errors import ConfigError, DataError
from gpg.files import checkout, located, new_folder, path_hash
from gpg.pipeline import paths, records
from gpg.pipeline.records import Experiment, Named, Source
from gpg.settings.columns import FileSettings
from gpg.settings.params import Params
from gpg.settings.resolve import resolve
from gpg.settings.schema import ELMO_ALIGNERS, LSTM, UNCACHED_ALIGNERS

log = logging.getLogger(__name__)


def take_in(params: Params) -> None:
    """Writes data/intake anew."""
    hashes_file = paths.INTAKE / "hashes.json"
    earlier: dict[str, str] = {}
    hashes: dict[str, str] = {}
    with suppress(FileNotFoundError, DataError):
        earlier = records.load(hashes_file, dict[str, str])

    def named(name: str | None) -> Named:
        if name and _path(name).exists():
            hashes[name] = path_hash(_path(name))
        elif name in earlier:
            # As in a clone that has pulled the outputs, and lacks the files that they were made from.
            log.warning("%s: not here, so it is taken to be as it was in the last run.", name)
            hashes[name] = earlier[name]
        return Named(name=name, sha256=hashes.get(name or ""))

    def columns(name: str) -> FileSettings:
        return params.columns.get(name, FileSettings())

    profiles = {corpus: resolve(params, corpus).effective for corpus in params.corpora}
    models = {
        name
        for profile in profiles.values()
        for name in (
            profile.prepare.backbone,
            profile.prepare.embeddings,
            profile.align.encoder,
            profile.evaluate.bertscore,
        )
        if name and name not in (LSTM, *ELMO_ALIGNERS, *UNCACHED_ALIGNERS)
    }
    given = {"files": params.files.values(), "test_sets": params.test_sets.values()}
    given |= {"links": params.links.values()}
    _refuse_outputs(params, {**given, "align.elmo": [params.align.elmo], "profiles": models})
    uses_elmo = any(profile.align.encoder in ELMO_ALIGNERS for profile in profiles.values())
    start = Named(name=params.start_from) if _starts_from_its_own_output(params) else named(params.start_from)
    found = {
        paths.intake_file("experiment"): Experiment(profile=params.profile, corpora=params.corpora),
        paths.intake_file("compute"): params.compute,
        paths.intake_file("start"): start,
        paths.intake_file("elmo"): named(params.align.elmo if uses_elmo else None),
        paths.intake_file("folders"): [model for model in map(named, sorted(models)) if model.sha256],
        paths.intake_file("links"): {name: read_links(_path(path)) for name, path in params.links.items()},
        paths.intake_file("test_sets"): {
            name: read_test_set(located(path), columns(name)) for name, path in params.test_sets.items()
        },
    }
    for corpus, profile in profiles.items():
        source = Source(file=named(params.source(corpus)), columns=columns(corpus), limits=profile.download)
        found[paths.source_file(corpus)] = source
    with new_folder(paths.INTAKE) as folder:
        for path, value in (found | {hashes_file: hashes}).items():
            records.save(folder / path.relative_to(paths.INTAKE), value)


def _path(name: str) -> Path:
    return Path(located(name)).expanduser()


def _refuse_outputs(params: Params, names_by_key: Mapping[str, Iterable[str]]) -> None:
    """DVC clears a stage's outputs before it runs the stage, with any file of the user's among them."""
    outputs = [(checkout() / output).resolve() for output in paths.outputs(params.corpora, params.profile)]
    for key, names in names_by_key.items():
        for name in names:
            path = _path(name).resolve()
            for output in outputs:
                if path.is_relative_to(output) or output.is_relative_to(path):
                    raise ConfigError(
                        f"params.yaml: {key}: {name} overlaps {output}, which the pipeline replaces. "
                        "Move your files to data/external/, which git ignores and no stage writes."
                    )


def _starts_from_its_own_output(params: Params) -> bool:
    """Following such a model would fine-tune it again at every run, so its first copy stays."""
    start = Path(params.start_from or "").resolve()
    outputs = (root / corpus for root in (paths.MODELS, paths.TRAINING) for corpus in params.corpora)
    return any(start.is_relative_to(output.resolve()) for output in outputs)
