"""A pretrained classifier that says whether a passage entails a sentence, and the languages that it knows."""

import logging
import threading
from collections.abc import Collection, Sequence
from pathlib import Path

import regex
import torch

from gpg.corpora.revisions import PINNED, resolved_revision
from gpg.errors import DataError, first_line
from gpg.files import located
from gpg.model.backbones.deberta import logits_of
from gpg.model.backbones.pretrained import load_pretrained
from gpg.model.device import each_batch, has_bf16
from gpg.text.store import chunks

log = logging.getLogger(__name__)

PAIRS_AT_ONCE = {"cpu": 4, "cuda": 32}
# The names that such models give to the class "entailed".
_ENTAILED = ("entailment", "entailed", "supported")
# Codes of three letters that do not start with the code of two.
_SHORT_CODES = {"spa": "es", "por": "pt", "jpn": "ja", "pol": "pl", "swe": "sv", "tur": "tr", "cmn": "zh"}
READ = 2000  # Characters of a text, to tell its language.
# A few words can look like any language. Another must beat the known ones by this much, in log-odds.
MARGIN = 20.0
# A name says little of the language around it.
_NAME = regex.compile(r" \p{Lu}\p{Ll}+")
# Only English has these, and it has one in about eight words, even among names of species.
_ENGLISH = regex.compile(r"\b(?:the|and|with|were|that|this|from|are|have)\b")


class Entailment:
    def __init__(self, name: str, device: torch.device, setting: str, exact: bool = True) -> None:
        """`name` is a Hugging Face name or a folder. Unless `exact`, it runs in bf16 where it can."""
        if not Path(located(name)).exists() and not resolved_revision(name):
            log.info("Downloading the entailment model %s, once.", name)
        loaded, missing = load_pretrained(name, setting, "AutoModelForSequenceClassification")
        (self.tokenizer, model), self.window = loaded, loaded.window()
        labels = {label.lower(): int(number) for number, label in model.config.id2label.items()}
        entailed = [labels[label] for label in _ENTAILED if label in labels and len(labels) > 1]
        needs = {"trained classifier": not missing, "class named entailment": entailed}
        for need, is_met in (needs | {"pad token": self.tokenizer.pad_token}).items():
            if not is_met:
                raise DataError(f"{setting}: '{name}' has no {need}. Give another entailment model.")
        model.config.pad_token_id = self.tokenizer.pad_token_id
        self.model, self.device, self.entailed = model.to(device), device, entailed[0]
        self.languages, self.in_bf16 = _languages(name, setting), not exact and has_bf16(device)
        self._logits = logits_of(self.model)
        self._one_at_a_time = threading.Lock()  # A tokenizer changes its own settings when it is called.

    def doubts(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """For each passage and sentence, the log-odds that the passage does not entail the sentence."""
        # A text's own "[SEP]" is text.
        options = {"truncation": True, "max_length": self.window, "split_special_tokens": True}
        with self._one_at_a_time:
            encoded = {pair: self.tokenizer(*pair, **options) for pair in pairs}
        found: dict[tuple[str, str], float] = {}

        def judge(batch: list[tuple[str, str]]) -> None:
            inputs = self.tokenizer.pad([encoded[pair] for pair in batch], return_tensors="pt")
            with torch.autocast(self.device.type, torch.bfloat16, self.in_bf16):
                logits = self._logits(**inputs.to(self.device)).float()
            others = logits[:, torch.arange(logits.shape[1]) != self.entailed].logsumexp(1)
            found.update(zip(batch, (others - logits[:, self.entailed]).tolist(), strict=True))

        by_length = sorted(encoded, key=lambda pair: len(encoded[pair]["input_ids"]))  # For little padding.
        each_batch(judge, list(chunks(by_length, PAIRS_AT_ONCE[self.device.type])), self.device)
        return [found[pair] for pair in pairs]


def _languages(name: str, setting: str) -> list[str]:
    """Those that the model's card lists, as codes of two letters. With no list, English."""
    from huggingface_hub.repocard import metadata_load
    from transformers.utils import cached_file
    from yaml import YAMLError

    quietly = {f"_raise_exceptions_for_{fault}": False for fault in ("missing_entries", "connection_errors")}
    card = cached_file(located(name), "README.md", revision=PINNED.get(name), **quietly)
    try:
        listed = ((card and metadata_load(Path(card))) or {}).get("language") or "en"
    except (YAMLError, ValueError) as error:
        raise DataError(f"{setting}: cannot read {card} ({first_line(error)}). Mend or delete it.") from None
    codes = (str(code).lower() for code in (listed if isinstance(listed, list) else [listed]))
    return [code if code == "multilingual" else _SHORT_CODES.get(code[:3], code[:2]) for code in codes]


def unknown_language(text: str, known: Collection[str]) -> str | None:
    """The code of the text's language, if it is clearly none of the known ones."""
    import py3langid

    read = _NAME.sub("", " ".join(text.split())[:READ]).lower()
    if "multilingual" in known or ("en" in known and 12 * len(_ENGLISH.findall(read)) > read.count(" ")):
        return None
    (language, best), *_ = ranked = py3langid.rank(read)
    best_known = max((score for code, score in ranked if code in (*known, "la")))  # Latin is mostly names.
    return language if best - best_known > MARGIN else None
