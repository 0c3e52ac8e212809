"""A Hugging Face summarizer's generation settings, as those of our search. Each is applied or refused."""

from collections.abc import Mapping
from typing import Any

from gpg.errors import ConfigError
from gpg.model.architecture import Architecture, Generation
from gpg.settings.schema import DecodeSettings, parse

BATCH_SIZE = 4
# What the library takes for a model that sets none.
DEFAULTS = {"num_beams": 1, "length_penalty": 1.0, "no_repeat_ngram_size": 0, "early_stopping": False}
DEFAULT_NEW_TOKENS = 20

APPLIED = {
    *DEFAULTS,
    *("min_length", "max_length", "min_new_tokens", "max_new_tokens"),
    *("prefix", "decoder_start_token_id", "forced_bos_token_id"),  # These are the architecture's prompts.
}
# These never change the best summary.
WITHOUT_EFFECT = {
    *("transformers_version", "_from_model_config", "_commit_hash", "bos_token_id", "pad_token_id"),
    *("use_cache", "cache_implementation", "num_return_sequences", "return_dict_in_generate"),
    *("output_attentions", "output_hidden_states", "output_scores", "output_logits"),
    # Only a draft model reads these.
    *("num_assistant_tokens", "num_assistant_tokens_schedule", "assistant_confidence_threshold"),
    *("assistant_lookbehind", "target_lookbehind"),
    # Only sampling reads these, and sampling is refused.
    *("temperature", "top_k", "top_p", "min_p", "typical_p", "epsilon_cutoff", "eta_cutoff"),
}
# These are accepted only at the value that switches them off.
SWITCHED_OFF = {
    **dict.fromkeys(["do_sample", "renormalize_logits", "remove_invalid_values"], False),
    **dict.fromkeys(["repetition_penalty", "encoder_repetition_penalty", "num_beam_groups"], 1),
    **dict.fromkeys(["encoder_no_repeat_ngram_size", "diversity_penalty"], 0),
    **{name: [] for name in ("bad_words_ids", "suppress_tokens", "begin_suppress_tokens")},
}


def search_settings(
    stated: Mapping[str, Any], architecture: Architecture
) -> tuple[DecodeSettings, Generation]:
    _refuse_the_unapplied(stated, architecture)
    theirs = DEFAULTS | dict(stated)

    def length(bound: str, default: int) -> int:
        """The library's lengths count the decoder's prompt, and ours do not."""
        new = theirs.get(f"{bound}_new_tokens")
        total = stated.get(f"{bound}_length", 1 + default) if new is None else 1 + new
        return int(total) - len(architecture.target_prompt)

    forced_end = "forced_eos_token_id" in theirs
    longest = max(1, length("max", DEFAULT_NEW_TOKENS) - forced_end)
    longest = min(longest, architecture.most_summary or longest)
    decode = {
        "beam_size": theirs["num_beams"],
        "min_length": min(max(1, length("min", 0)), longest),
        "max_length": longest,
        "length_penalty": theirs["length_penalty"],
        "no_repeat_ngram": theirs["no_repeat_ngram_size"],
        "batch_size": BATCH_SIZE,
    }
    generation = {"early_stopping": theirs["early_stopping"], "forced_end": forced_end}
    place = f"wrap: the generation settings of '{architecture.name}'"
    return parse(DecodeSettings, decode, place), parse(Generation, generation, place)


def _refuse_the_unapplied(stated: Mapping[str, Any], architecture: Architecture) -> None:
    def is_applied(name: str, value: Any) -> bool:
        if name in ("eos_token_id", "forced_eos_token_id"):
            return value in (architecture.end, [architecture.end])
        return name in APPLIED or name in WITHOUT_EFFECT or value == SWITCHED_OFF.get(name)

    if refused := [name for name, value in stated.items() if not is_applied(name, value)]:
        raise ConfigError(
            f"wrap: '{architecture.name}' sets {', '.join(refused)}, which our search cannot apply as set. "
            "Wrap a copy whose generation_config.json and config.json leave that out."
        )
