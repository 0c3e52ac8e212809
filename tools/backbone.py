"""Our search beside the library's `generate` on a real backbone, and trained models beside the plain one.

python -m tools.backbone data/prepared/CORPUS [models/CORPUS/seq2seq models/CORPUS/gpg ...]
"""

from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

import torch
import transformers
import typer

from gpg.decoding.generate import generate, padded
from gpg.evaluation.speed.measure import seconds
from gpg.model.assembly import ModelConfig, build_model
from gpg.model.device import choose_device
from gpg.model.folder import TrainedModel
from gpg.settings.schema import DecodeSettings, ModelSettings
from gpg.text.store import chunks
from gpg.text.tokenizer import load_tokenizer
from gpg.training.prepare.prepared import Prepared

SEARCH = DecodeSettings(beam_size=4, min_length=8, max_length=32, no_repeat_ngram=3)


def ours(network, sources, search, tokenizer=None):
    batches = (padded(network, batch) for batch in chunks(sources, search.batch_size))
    return [found[0].tokens for batch in batches for found in generate(network, batch, search, tokenizer)]


def theirs(model, architecture, sources):
    written, prompt = [], architecture.target_prompt
    for batch in chunks(sources, SEARCH.batch_size):
        rows = [torch.tensor(architecture.source_prompt + source) for source in batch]
        ids = torch.nn.utils.rnn.pad_sequence(rows, True, architecture.pad).to(model.device)
        found = model.generate(
            input_ids=ids,
            attention_mask=ids != architecture.pad,
            decoder_input_ids=ids.new_tensor([prompt] * len(batch)),
            num_beams=SEARCH.beam_size,
            min_new_tokens=SEARCH.min_length,
            max_new_tokens=SEARCH.max_length,
            no_repeat_ngram_size=SEARCH.no_repeat_ngram,
            length_penalty=SEARCH.length_penalty,
            early_stopping=False,
            suppress_tokens=[architecture.pad],
            forced_eos_token_id=None,
        )
        written += found[:, len(prompt) :].tolist()
    return [row[: row.index(architecture.end) + 1] if architecture.end in row else row for row in written]


def main(
    corpus: Path,
    models: Annotated[list[Path] | None, typer.Argument()] = None,
    documents: int = 128,
    repeats: int = 3,
    device: str = "auto",
):
    prepared, place = Prepared.open(corpus), choose_device(device)
    tokenizer, architecture, most = (
        load_tokenizer(prepared.folder),
        prepared.architecture,
        prepared.settings.max_source,
    )
    texts = [pair.source for pair in islice(prepared.text("validation"), documents)]
    sources = sorted((tokenizer.closed(ids, most) for ids in tokenizer.ids(texts)), key=len)
    work = {
        str(folder): partial(ours, model.network, sources, model.config.decode, tokenizer)
        for folder in models or []
        for model in [TrainedModel.load(folder, place)]
    }
    if not work:
        config = ModelConfig(
            variant="seq2seq",
            vocabulary_size=len(tokenizer),
            max_source=most,
            model=ModelSettings(),
            architecture=architecture,
        )
        library = transformers.AutoModelForSeq2SeqLM.from_pretrained(architecture.name).to(place)
        network = build_model(config, prepared.pretrained()).to(place).eval()
        work["generate"] = partial(theirs, library, architecture, sources)
        work["ours"] = partial(ours, network, sources, SEARCH)

    first = None
    for name, decode in work.items():
        written, taken = decode(), seconds(decode, place, repeats)
        first = first or (written, taken)
        same = sum(a == b for a, b in zip(written, first[0], strict=True))
        print(f"{name}: {taken:.2f} s, {taken / first[1]:.2f} of the first; {same} of {len(written)} alike")


if __name__ == "__main__":
    typer.run(main)
