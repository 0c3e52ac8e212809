"""A registered model, as MLflow holds it in Python and in `mlflow models serve`.

Stored models import from here: `SummarizerModel`, and those of release 211699e `documents_of`, `refusing` and
`take_over_parsing`. These names must stay.
"""

from pathlib import Path
from threading import Lock
from typing import Any

from mlflow.models import ModelSignature
from mlflow.pyfunc import PythonModel
from mlflow.types.schema import AnyType, Array, ColSpec, DataType, ParamSchema, ParamSpec, Schema

from gpg.api.checking import checks, checks_of_own
from gpg.api.model import Model
from gpg.api.options import RequestOptions
from gpg.api.streaming import summaries, traces
from gpg.model.device import choose_device
from gpg.settings.schema import parse
from gpg.tracking.request import documents_of
from gpg.tracking.server import refusing, take_over_parsing, until_timeout

_TYPES = {
    "integer": DataType.long,
    "number": DataType.double,
    "boolean": DataType.boolean,
    "string": DataType.string,
}


class SummarizerModel(PythonModel):
    _skip_type_hint_validation = True  # `documents_of` checks what comes in.

    def load_context(self, context: Any) -> None:
        self.model = Model.load(Path(context.artifacts["model"]), choose_device())
        self.one_at_a_time = Lock()  # A request uses every core.
        take_over_parsing()

    def predict(self, context: Any, model_input: Any, params: Any = None) -> list[dict[str, Any]]:
        """A record with a `summary` has that traced. Any other is summarized. `check` checks both."""
        with refusing():
            chosen = {name: value for name, value in (params or {}).items() if value is not None}
            options = parse(RequestOptions, chosen, "params")
            documents = documents_of(model_input, options.check)
            new = [one for one in documents if one.summary is None]
            given = [one for one in documents if one.summary is not None]
            writing = summaries(self.model, new, options)
            with self.one_at_a_time, until_timeout():
                own = checks_of_own(self.model, list(writing)) if options.check else writing
                others = checks(given, self.model) if options.check else traces(self.model, given)
                written = iter([result.as_dict() for _, result in own])
                traced = iter([result.as_dict() for _, result in others])
        return [next(written if one.summary is None else traced) for one in documents]


def signature() -> ModelSignature:
    """It has no schema for the inputs: with one, MLflow would take a record's first column as its text."""
    outputs = [
        ColSpec(DataType.string, "summary"),
        ColSpec(Array(AnyType()), "words"),
        ColSpec(DataType.boolean, "truncated"),
        ColSpec(DataType.string, "id", required=False),
        ColSpec(Array(DataType.string), "unmet", required=False),
        ColSpec(DataType.double, "risk", required=False),
        ColSpec(Array(AnyType()), "sentences", required=False),
    ]
    params = [
        ParamSpec(name, DataType.string, [], (-1,))
        if "items" in field
        else ParamSpec(name, _TYPES[field.get("anyOf", [field])[0]["type"]], field["default"])
        for name, field in RequestOptions.model_json_schema()["properties"].items()
    ]
    return ModelSignature(outputs=Schema(outputs), params=ParamSchema(params))
