"""Cleans the training pairs, learns the vocabulary and writes token ids."""

from gpg.pipeline import paths, records
from gpg.text.tokenizer import load_tokenizer
from gpg.training.prepare.prepare import prepare_corpus
from stages import run_stage


def main(corpus: str) -> None:
    plan = records.load(paths.settings_file(corpus, "prepare"), records.Preparing)
    tokenizer = load_tokenizer(paths.START) if plan.fine_tunes else None
    prepare_corpus(paths.RAW / corpus, paths.PREPARED / corpus, plan.settings, tokenizer)


if __name__ == "__main__":
    run_stage(main)
