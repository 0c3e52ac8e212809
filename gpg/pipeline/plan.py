"""What params.yaml comes to for one corpus: the settings that hold, and the runs to train.

Every run is an entry of one kind, laid over the profile: the paper's four, a user's own models, the points of
the sweep and the ablations.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from gpg.files import read_json
from gpg.pipeline import paths
from gpg.pipeline.runs import Run
from gpg.settings.heads import PAPERS, needs_candidates
from gpg.settings.params import Entry, Params, read_params
from gpg.settings.resolve import Resolved, resolve
from gpg.settings.schema import EDITING, ELMO_ALIGNERS, UNCACHED_ALIGNERS


class Plan:
    def __init__(self, corpus: str, params: Params | None = None) -> None:
        """From params.yaml and the corpus's survey. With `params`, it is a draft before any stage has run."""
        self.corpus, self.params = corpus, params or read_params()
        self._survey = None if params else read_json(paths.survey_file(corpus))
        self._start = None if params else start_config(self.params)
        self.resolved = self._resolve(None)
        self.profile = self.resolved.effective

    @cached_property
    def runs(self) -> list[Run]:
        main = [run for name in self.params.names for run in self.main_runs(name)]
        return list({run.name: run for run in (*main, *self._sweep(), *self._ablations())}.values())

    @property
    def exported(self) -> dict[str, Run]:
        """The first seed's runs, by their model's name."""
        first = self.params.seeds[0]
        return {run.variant: run for run in self.runs if run.role == "main" and run.seed == first}

    @property
    def hub_aligner(self) -> str | None:
        """The aligner, if it is a Hugging Face encoder. Tracing learns from no other kind."""
        encoder = self.profile.align.encoder
        return None if encoder in (*ELMO_ALIGNERS, *UNCACHED_ALIGNERS) else encoder

    def main_runs(self, name: str) -> list[Run]:
        """One for each of the model's seeds."""
        first, params = self._run(name, self.params.table[name]), self.params
        seeds = params.seeds[:1] if name in params.single_seed else params.seeds
        return [first.model_copy(update={"name": f"{name}-{seed}", "seed": seed}) for seed in seeds]

    def _resolve(self, model: tuple[str, Entry] | None) -> Resolved:
        return resolve(self.params, self.corpus, self._survey, self._start, model)

    def _run(self, variant: str, entry: Entry, **role: Any) -> Run:
        own = self._resolve((variant, entry)).effective
        shared = self.profile.model_dump()
        changes = {
            f"{section}.{key}": value
            for section, values in own.model_dump().items()
            for key, value in values.items()
            if value != shared[section][key]
        }
        return Run(
            **{"name": variant, **role},
            corpus=self.corpus,
            variant=variant,
            like=entry.like,
            changes={} if role else changes,
            seed=self.params.seeds[0],
            model=own.model,
            edit=own.edit if entry.like in EDITING else None,
            train=own.train,
            decode=own.decode,
            precision=self.params.compute.precision,
            fine_tunes=self.params.start_from is not None,
        )

    def _gpg_with_candidates(self, **edit: Any) -> Entry:
        """A head that needs no candidates has no k or aligner to vary, so the paper's takes its place."""
        relation = self.profile.edit.relation
        return Entry(
            like="gpg", edit={"relation": relation if needs_candidates(relation) else PAPERS, **edit}
        )

    def _sweep(self) -> Iterator[Run]:
        """`gpg` at other values of k, and the baseline that is trained for as long."""
        budget, ks = self.profile.sweep.budget, self.params.k_sweep
        entries = {f"sweep-{k}": self._gpg_with_candidates(k=k) for k in ks}
        if ks and "pointer_gen" in self.params.variants:
            entries["sweep-baseline"] = Entry(like="pointer_gen")
        for name, entry in entries.items():
            side_study = "sweep" if budget < 1 else None
            yield self._run(entry.like, entry, name=name, role="sweep", budget=budget, side_study=side_study)

    def _ablations(self) -> Iterator[Run]:
        """`gpg` with another aligner, or else with another relation."""
        for ablation in self.params.ablations:
            aligner = ablation if ablation in UNCACHED_ALIGNERS else None
            entry = self._gpg_with_candidates() if aligner else Entry(like="gpg", edit={"relation": ablation})
            is_main = entry.edit["relation"] == self.profile.edit.relation
            is_main &= aligner in (None, self.profile.align.encoder)
            role = {"role": "ablation", "ablation": ablation, "side_study": None if is_main else ablation}
            yield self._run("gpg", entry, name=f"ablation-{ablation}", aligner=aligner, **role)


def start_config(params: Params) -> dict[str, Any] | None:
    return read_json(paths.START / "config.json") if params.start_from else None


def headline_model(params: Params) -> str:
    """The one that stands for a run."""
    return "gpg" if "gpg" in params.variants else params.variants[0]
