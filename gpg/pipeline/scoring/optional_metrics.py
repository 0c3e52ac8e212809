"""The metrics that a profile's `evaluate` section turns on. They are slow, so the store keeps them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from gpg.corpora.revisions import resolved_revision
from gpg.evaluation.bertscore import BertScore
from gpg.files import value_hash
from gpg.model.device import choose_device
from gpg.pipeline import records
from gpg.pipeline.plan import Plan
from gpg.pipeline.results.code import code_hashes
from gpg.pipeline.results.store import Result
from gpg.text.pairs import Pair


class OptionalMetrics:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.settings = plan, plan.profile.evaluate

    @cached_property
    def _scorer(self) -> BertScore:
        settings, device = self.settings, choose_device(self.plan.params.compute.device)
        return BertScore(str(settings.bertscore), settings.bertscore_layer, device, "evaluate.bertscore")

    def __call__(self, pairs: Sequence[Pair], summaries: Sequence[str]) -> dict[str, list[float]]:
        if not (encoder := self.settings.bertscore):
            return {}
        references = [pair.references for pair in pairs]

        def make(out: Path) -> None:
            records.save(out / "values.json", self._scorer(summaries, references))
            records.save(out / "revision.json", resolved_revision(encoder))

        inputs = {"texts": value_hash([summaries, references])}
        settings = {"settings": self.settings, "folders": records.local_models("evaluate", encoder)}
        result = Result("bertscore", self.plan.corpus, None, settings, inputs, code_hashes([__name__]))
        result.keep(make)
        return {"bertscore": records.load(result.stored / "values.json", list[float])}
