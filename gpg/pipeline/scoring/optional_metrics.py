"""The metrics that a profile's `evaluate` section turns on. They are slow, so the store keeps them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from gpg.corpora.revisions import resolved_revision
from gpg.evaluation.bertscore import BertScore
from gpg.evaluation.faithfulness import unsupported_counts
from gpg.evaluation.metrics import Columns, Measure
from gpg.files import value_hash
from gpg.model.device import choose_device
from gpg.pipeline import records
from gpg.pipeline.plan import Plan
from gpg.pipeline.results.code import code_hashes
from gpg.pipeline.results.store import Result
from gpg.text.pairs import Pair
from gpg.tracing.checking.entailment import Entailment


class OptionalMetrics:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.settings = plan, plan.profile.evaluate

    @cached_property
    def _scorer(self) -> BertScore:
        settings, device = self.settings, choose_device(self.plan.params.compute.device)
        return BertScore(str(settings.bertscore), settings.bertscore_layer, device, "evaluate.bertscore")

    @cached_property
    def _entailment(self) -> Entailment:
        device = choose_device(self.plan.params.compute.device)
        return Entailment(str(self.settings.faithfulness), device, "evaluate.faithfulness")

    def by_split(self) -> dict[str, Measure]:
        return {
            "validation": self._bertscore,
            "test": lambda *texts: self._bertscore(*texts) | self._faithfulness(*texts),
        }

    def _bertscore(self, pairs: Sequence[Pair], summaries: Sequence[str]) -> Columns:
        if not (encoder := self.settings.bertscore):
            return {}
        references = [pair.references for pair in pairs]
        return self._kept(
            "bertscore",
            encoder,
            [summaries, references],
            lambda: {"bertscore": self._scorer(summaries, references)},
        )

    def _faithfulness(self, pairs: Sequence[Pair], summaries: Sequence[str]) -> Columns:
        if not (entailment := self.settings.faithfulness):
            return {}
        sources, share = [pair.source for pair in pairs], self.settings.faithfulness_share
        return self._kept(
            "faithfulness",
            entailment,
            [summaries, sources],
            lambda: unsupported_counts(self._entailment, sources, summaries, share),
        )

    def _kept(self, metric: str, model: str, texts: list[Any], measure: Callable[[], Columns]) -> Columns:
        def make(out: Path) -> None:
            records.save(out / "values.json", measure())
            records.save(out / "revision.json", resolved_revision(model))

        # Only its own settings count, so that turning one metric on does not run the other again.
        own = {name: value for name, value in self.settings.model_dump().items() if name.startswith(metric)}
        settings = {"settings": own, "folders": records.local_models("evaluate", model)}
        inputs = {"texts": value_hash(texts)}
        result = Result(metric, self.plan.corpus, None, settings, inputs, code_hashes([__name__]))
        result.keep(make)
        return records.load(result.stored / "values.json", Columns)
