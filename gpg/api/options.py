"""The options of one call, which are the same in the command, in Python and in a request."""

from typing import Annotated, Any

from pydantic import Field

from gpg.api import limits
from gpg.api.model import Model
from gpg.decoding.searcher import Search
from gpg.errors import ConfigError
from gpg.settings.schema import DecodeSettings, Settings, fit_lengths, parse

Beam = Annotated[int, Field(gt=0, le=limits.BEAM)]
Length = Annotated[int, Field(gt=0, le=limits.SUMMARY_PIECES)]


class Options(Settings):
    """None keeps the model's own setting."""

    beam_size: Beam | None = None
    min_length: Length | None = None
    max_length: Length | None = None
    length_penalty: Annotated[float, Field(ge=-10, le=10)] | None = None
    no_repeat_ngram: Annotated[int, Field(ge=0)] | None = None
    batch_size: Annotated[int, Field(gt=0, le=limits.BATCH)] | None = None
    n_best: Beam = 1
    pointing: float = 0.0
    source_only: bool = False
    exact: bool = False
    in_parts: bool = False

    def search(self, model: Model) -> Search:
        self._check(model)
        own = model.config.decode
        chosen = self.model_dump(include=set(DecodeSettings.model_fields), exclude_none=True)
        values: dict[str, Any] = fit_lengths(own.model_dump() | chosen, chosen)
        values["pointing"] = own.pointing + self.pointing
        values["source_only"] = own.source_only or self.source_only
        values["beam_size"] = max(values["beam_size"], self.n_best)
        values["batch_size"] = max(1, min(values["batch_size"], limits.HYPOTHESES // values["beam_size"]))
        if self.no_repeat_ngram == 0:
            values["no_repeat_words"] = False
        if self.exact:
            values |= {"skip_mass": 0.0, "shortlist": 0}
        settings = parse(DecodeSettings, values, "summarize")
        search = Search(settings, self.n_best, minimum_yields=self.min_length is None, exact=self.exact)
        return model.searcher.checked(search._replace(fills_gpu=self.batch_size is None))

    def _check(self, model: Model) -> None:
        if model.network.pointer is None and (self.pointing or self.source_only):
            raise ConfigError(f"summarize: {model.searcher.no_dial}. For pointing and source_only, use gpg.")
        if self.beam_size and self.n_best > self.beam_size:
            raise ConfigError(
                f"summarize: n_best {self.n_best} is above beam_size {self.beam_size}. Raise it."
            )
        if self.in_parts and self.n_best > 1:
            raise ConfigError("summarize: in_parts gives one summary for each text. Leave out n_best.")


class RequestOptions(Options):
    """The params of a request to a server."""

    check: bool = False
