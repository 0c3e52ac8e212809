"""Refuses a params.yaml that would cost the user a file, or stop a later stage."""

import logging
from collections.abc import Iterable
from itertools import product

from gpg.corpora.raw import CITATIONS
from gpg.errors import ConfigError
from gpg.files import checkout
from gpg.pipeline import paths
from gpg.pipeline.plan import start_config
from gpg.settings.heads import PAPERS
from gpg.settings.params import Params
from gpg.settings.resolve import resolve
from gpg.settings.schema import ELMO_ALIGNERS, LSTM, UNCACHED_ALIGNERS, Profile

log = logging.getLogger(__name__)


def refuse_paths(params: Params) -> None:
    """A stage replaces its outputs, with any file of the user's among them."""
    profiles = [resolve(params, corpus).effective for corpus in params.corpora]
    names = [*params.files.values(), *params.test_sets.values(), *params.links.values()]
    names += [name for models in models_by_stage(params, profiles).values() for name in models]
    for system, files in params.systems.items():
        names += files.values()
        for corpus in sorted(files.keys() - {*params.corpora, *params.files, *params.hub, *CITATIONS}):
            raise ConfigError(
                f"params.yaml: systems.{system}.{corpus}: no such corpus. Name one of `corpora`."
            )
    outputs = [(checkout() / output).resolve() for output in paths.outputs(params.corpora, params.profile)]
    for name, output in product(names, outputs):
        path = paths.named(name).resolve()
        if path.is_relative_to(output) or output.is_relative_to(path):
            raise ConfigError(
                f"params.yaml: {name} overlaps {output}, which the pipeline replaces. "
                "Move your files to data/external/, which git ignores and no stage writes."
            )


def checked_profile(params: Params, corpus: str) -> Profile:
    """Gives the notices of the profile and of each entry, and tries their heads."""
    start = start_config(params)
    resolved = [resolve(params, corpus, start=start, model=one) for one in (None, *params.models.items())]
    for notice in dict.fromkeys(notice for one in resolved for notice in one.notices):
        log.info("%s: %s", corpus, notice)
    for profile in (one.effective for one in resolved):
        if profile.edit.relation != PAPERS:
            from gpg.model.head_check import check_head  # It imports PyTorch.

            check_head(profile)
    return resolved[0].effective


def models_by_stage(params: Params, profiles: Iterable[Profile]) -> dict[paths.ModelUser, list[str]]:
    """The pretrained models that each stage loads, by their names on a hub or their folders."""
    found: dict[paths.ModelUser, set[str | None]] = {"prepare": set(), "align": set(), "evaluate": set()}
    for profile in profiles:
        aligner, backbone = profile.align.encoder, profile.prepare.backbone
        # `export` teaches a pretrained backbone's tracer with the aligner.
        found["prepare"] |= {backbone, profile.prepare.embeddings, aligner if backbone != LSTM else None}
        found["align"].add(params.align.elmo if aligner in ELMO_ALIGNERS else aligner)
        found["evaluate"] |= {profile.evaluate.bertscore, profile.evaluate.faithfulness}
    built_in = {LSTM, *ELMO_ALIGNERS, *UNCACHED_ALIGNERS}
    return {stage: sorted(filter(None, names - built_in)) for stage, names in found.items()}
