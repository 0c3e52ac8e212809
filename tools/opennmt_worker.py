"""Times OpenNMT-py with copy attention: `python -I opennmt_worker.py FOLDER`.

It runs in OpenNMT's own environment, so it imports nothing of gpg. The folder holds job.json and the
text files; the speeds go to speeds.json there.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import torch
from onmt import opts
from onmt.constants import CorpusTask
from onmt.inputters.dynamic_iterator import build_dynamic_dataset_iter
from onmt.model_builder import build_model
from onmt.train_single import _init_train
from onmt.trainer import build_trainer
from onmt.translate import GNMTGlobalScorer, Translator
from onmt.utils.optimizers import Optimizer
from onmt.utils.parse import ArgumentParser

Job = dict[str, Any]


def training_options(job: Job) -> Any:
    model, train = job["model"], job["train"]
    flags = f"""
        -src_vocab vocabulary.txt -src_vocab_size {job["vocabulary_size"]} -share_vocab -share_embeddings
        -vocab_size_multiple 1
        -encoder_type brnn -rnn_type LSTM -layers 1 -global_attention general -copy_attn -reuse_copy_attn
        -word_vec_size {model["embedding_size"]} -hidden_size {model["hidden_size"]}
        -dropout {model["dropout"]} -optim adam -learning_rate {train["learning_rate"]}
        -max_grad_norm {train["clip_norm"]} -normalization tokens
        -batch_type sents -batch_size {train["batch_size"]} -num_workers 0
    """.split()
    # The file is in the order of our batches by length, so buckets of one batch give it the same ones.
    flags += ["-bucket_size", str(train["batch_size"])]
    flags += ["-data", json.dumps({"pairs": {"path_src": "sources.txt", "path_tgt": "summaries.txt"}})]
    if model["freeze_embeddings"]:
        flags += ["-freeze_word_vecs_enc", "-freeze_word_vecs_dec"]
    parser = ArgumentParser()
    opts.train_opts(parser)
    options = parser.parse_args(flags)
    ArgumentParser.validate_train_opts(options)
    ArgumentParser.update_model_opts(options)
    ArgumentParser.validate_model_opts(options)
    return options


def training_speed(job: Job, options: Any, model: Any, vocabs: Any) -> float:
    trainer = build_trainer(options, -1, model, vocabs, Optimizer.from_opt(model, options))
    batches = iter(build_dynamic_dataset_iter(options, {}, vocabs, copy=True, task=CorpusTask.TRAIN))
    # OpenNMT leaves out a pair whose source is already in the batch, so count what it trains on.
    pairs = 0

    def counted() -> Iterator[Any]:
        nonlocal pairs
        for batch, bucket in islice(batches, job["steps"]):
            pairs += len(batch["srclen"])
            yield batch, bucket

    trainer.train(islice(batches, job["warm_up"]), train_steps=0)
    start = time.perf_counter()
    trainer.train(counted(), train_steps=0)
    return pairs / (time.perf_counter() - start)


def decoding_speed(job: Job, model_options: Any, model: Any, vocabs: Any, no_repeat_ngram: int) -> float:
    decode = job["decode"]
    parser = ArgumentParser()
    opts.translate_opts(parser, dynamic=True)
    options = parser.parse_args(
        f"""
        -model unused -src documents.txt -batch_type sents -batch_size {decode["batch_size"]}
        -beam_size {decode["beam_size"]} -block_ngram_repeat {no_repeat_ngram}
        -min_length {decode["min_length"]} -max_length {decode["max_length"]}
        """.split()
    )
    scorer = GNMTGlobalScorer.from_opt(options)
    translator = Translator.from_opt(model.eval(), vocabs, options, model_options, global_scorer=scorer)

    def one_pass() -> float:
        start, lengths = time.perf_counter(), []
        for batch, _ in build_dynamic_dataset_iter(options, {}, vocabs, copy=True, task=CorpusTask.INFER):
            lengths += [len(best) for best, *_ in translator.translate_batch(batch, False)["predictions"]]
        assert set(lengths) == {decode["max_length"]}, f"summaries of lengths {set(lengths)}"
        return len(lengths) / (time.perf_counter() - start)

    return median(one_pass() for _ in range(job["repeats"]))


def main() -> None:
    os.chdir(sys.argv[1])
    job = json.loads(Path("job.json").read_text())
    torch.set_num_threads(job["threads"])
    torch.manual_seed(0)
    options = training_options(job)
    _, vocabs, _ = _init_train(options)
    assert len(vocabs["tgt"]) == job["vocabulary_size"], f"a vocabulary of {len(vocabs['tgt'])}"
    model = build_model(options, options, vocabs, None, -1)
    speeds = {
        "pairs_per_second": training_speed(job, options, model, vocabs),
        "documents_per_second": decoding_speed(job, options, model, vocabs, job["decode"]["no_repeat_ngram"]),
        "documents_per_second_unblocked": decoding_speed(job, options, model, vocabs, 0),
    }
    Path("speeds.json").write_text(json.dumps(speeds))


if __name__ == "__main__":
    main()
