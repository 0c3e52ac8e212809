"""Holds a wrapped model, with its default search, to the library's `generate`: in quality, and in speed.

    python -m tools.wrapping articles.jsonl models/bart
    python -m tools.wrapping pairs.jsonl models/bart --articles 40 --quality bart-library.json

It wraps into that folder and times that, unless the folder exists. Both sides get the same seeded articles
and the model's own settings.

For speed, both have the same batch size, ours also traces every word, and neither's time includes loading.
For quality, the file's summaries are the references, and the exit status is 1 if ours fall short. The
library's summaries take long, so they are kept in the file that `--quality` names, one file for each model.
"""

import json
import random
import resource
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer

import gpg
from gpg.corpora.readers import read_documents, read_pairs
from gpg.evaluation.rouge import rouge_by_document
from gpg.evaluation.significance import Estimate, resampled_sums
from gpg.files import read_json, write_json
from gpg.model.backbones.pretrained import generation_settings, load_backbone
from gpg.text.pairs import Pair
from gpg.text.words import is_punctuation, words

WARM_UP = "The old mill closed on Monday after a fire."
LENGTH_TOLERANCE = 0.05


def main(
    file: str,
    folder: Path,
    backbone: str = "facebook/bart-large-cnn",
    articles: int = 8,
    quality: Path | None = None,
) -> None:
    if not folder.exists():
        print(json.dumps(_wrap(backbone, folder)), flush=True)
    if quality:
        figures = _quality(folder, random.Random(0).sample(list(read_pairs(file)), articles), quality)
    else:
        texts = [text for text in read_documents(file) if text.strip()]
        figures = _speed(folder, random.Random(0).sample(texts, articles))
    print(json.dumps(figures))
    if quality and not figures["keeps_to_the_library"]:
        raise typer.Exit(1)


class Library:
    """The model that a folder was wrapped from, in float32, reading as much as the wrapped one does."""

    def __init__(self, folder: Path) -> None:
        config = read_json(folder / "config.json")
        name = config["architecture"]["name"]
        self.batch_size = config["decode"]["batch_size"]
        self.positions = config["max_source"] + len(config["architecture"]["source_prompt"]) + 1
        backbone, _ = load_backbone(name, "backbone")
        self.tokenizer, self.model = backbone
        settings = generation_settings(name, backbone)
        self.prefix = settings.pop("prefix", "")
        self.model.generation_config.update(**settings)

    def batches(self, texts: Sequence[str]) -> Iterator[list[str]]:
        """Of like length, as ours are."""
        texts = sorted(texts, key=lambda text: len(self.tokenizer(text)["input_ids"]))
        for first in range(0, len(texts), self.batch_size):
            yield texts[first : first + self.batch_size]

    @torch.inference_mode()
    def summarize(self, texts: Sequence[str], **changes: Any) -> list[str]:
        inputs = self.tokenizer(
            [self.prefix + text for text in texts],
            padding=True,
            truncation=True,
            max_length=self.positions,
            return_tensors="pt",
        )
        return self.tokenizer.batch_decode(self.model.generate(**inputs, **changes), skip_special_tokens=True)


def _wrap(backbone: str, folder: Path) -> dict[str, float]:
    start = time.perf_counter()
    command = [sys.executable, "-c", "from gpg.cli import main; main()", "wrap", backbone, str(folder)]
    subprocess.run([*command, "--device", "cpu"], check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"wrap_seconds": time.perf_counter() - start, "wrap_peak_gb": peak / 1e9}


def _speed(folder: Path, texts: list[str]) -> dict[str, Any]:
    model = gpg.load(folder, "cpu")
    model.summarize([WARM_UP], max_length=4)
    start = time.perf_counter()
    model.summarize(texts)
    ours = time.perf_counter() - start

    library = Library(folder)
    library.summarize([WARM_UP], min_length=0, max_length=6)
    batches, start = list(library.batches(texts)), time.perf_counter()
    for batch in batches:
        library.summarize(batch)
    theirs = time.perf_counter() - start
    return {
        "threads": torch.get_num_threads(),
        "articles": len(texts),
        "mean_words": round(sum(len(text.split()) for text in texts) / len(texts)),
        "summarize_and_trace_seconds_each": round(ours / len(texts), 2),
        "library_generate_seconds_each": round(theirs / len(texts), 2),
        "times_as_fast": round(theirs / ours, 2),
    }


def _quality(folder: Path, pairs: list[Pair], kept: Path) -> dict[str, Any]:
    texts, references = [pair.source for pair in pairs], [pair.references for pair in pairs]
    theirs = _library_summaries(folder, texts, kept)
    ours = [result.summary for result in gpg.load(folder, "cpu").summarize(texts)]

    our_rouge, their_rouge = (
        np.array(rouge_by_document(side, references)["rouge1"]) for side in (ours, theirs)
    )
    gains = our_rouge - their_rouge
    gain = Estimate(gains.mean(), draws=resampled_sums(gains[:, None])[:, 0] / len(gains))
    our_words, their_words = ([_words(summary) for summary in side] for side in (ours, theirs))
    length_ratio = sum(map(len, our_words)) / sum(map(len, their_words))
    return {
        "articles": len(texts),
        "same_words": sum(one == other for one, other in zip(our_words, their_words, strict=True)),
        "length_ratio": round(length_ratio, 3),
        "rouge1": round(our_rouge.mean(), 2),
        "library_rouge1": round(their_rouge.mean(), 2),
        "paired_difference": round(gain.value, 2),
        "interval": [round(end, 2) for end in gain.interval or ()],
        "keeps_to_the_library": abs(length_ratio - 1) <= LENGTH_TOLERANCE and gain.direction >= 0,
    }


def _library_summaries(folder: Path, texts: list[str], kept: Path) -> list[str]:
    """Each batch is saved as it is made, so a run that is stopped goes on from there."""
    summary_of = read_json(kept) if kept.exists() else {}
    if missing := [text for text in texts if text not in summary_of]:
        library = Library(folder)
        for batch in library.batches(missing):
            summary_of.update(zip(batch, library.summarize(batch), strict=True))
            write_json(kept, summary_of)
    return [summary_of[text] for text in texts]


def _words(summary: str) -> list[str]:
    """Without marks, so that the space which T5 puts before a stop makes no word."""
    return [word for word in words(summary) if not is_punctuation(word)]


if __name__ == "__main__":
    typer.run(main)
