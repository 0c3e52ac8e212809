"""Cleans the training pairs, learns the vocabulary and writes token ids."""

from gpg.data.prepare import prepare_corpus
from gpg.data.tokenizer import load_tokenizer
from gpg.workflows import layout
from gpg.workflows.params import load_params
from stages import run_stage


def main(corpus: str) -> None:
    params = load_params()
    tokenizer = load_tokenizer(layout.START) if params.start_from else None
    prepare_corpus(layout.RAW / corpus, layout.PREPARED / corpus, params.of(corpus).prepare, tokenizer)


if __name__ == "__main__":
    run_stage(main)
