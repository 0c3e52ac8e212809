"""The metrics that a profile's `evaluate` section turns on. They are slow, so the store keeps them."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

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


def optional_metrics(plan: Plan) -> dict[str, Measure]:
    """By split. A metric's model is loaded once, and only if the store lacks some of its values."""
    settings, device = plan.profile.evaluate, choose_device(plan.params.compute.device)
    encoder, entailment = str(settings.bertscore), str(settings.faithfulness)
    scorer = cache(partial(BertScore, encoder, settings.bertscore_layer, device, "evaluate.bertscore"))
    judge = cache(partial(Entailment, entailment, device, "evaluate.faithfulness"))

    def bertscore(pairs: Sequence[Pair], summaries: Sequence[str]) -> Columns:
        texts = summaries, [pair.references for pair in pairs]
        return _kept(plan, "bertscore", texts, lambda: {"bertscore": scorer()(*texts)})

    def faithfulness(pairs: Sequence[Pair], summaries: Sequence[str]) -> Columns:
        texts, share = ([pair.source for pair in pairs], summaries), settings.faithfulness_share
        return _kept(plan, "faithfulness", texts, lambda: unsupported_counts(judge(), *texts, share))

    return {"validation": bertscore, "test": lambda *texts: bertscore(*texts) | faithfulness(*texts)}


def _kept(plan: Plan, metric: str, texts: object, measure: Callable[[], Columns]) -> Columns:
    # Only its own settings count, so that turning one metric on does not run the other again.
    own = {name: value for name, value in plan.profile.evaluate if name.startswith(metric)}
    if not (model := own[metric]):
        return {}

    def make(out: Path) -> None:
        records.save(out / "values.json", measure())
        records.save(out / "revision.json", resolved_revision(model))

    settings = {"settings": own, "folders": records.local_models("evaluate", model)}
    result = Result(
        metric, plan.corpus, None, settings, {"texts": value_hash(texts)}, code_hashes([__name__])
    )
    result.keep(make)
    return records.load(result.stored / "values.json", Columns)
