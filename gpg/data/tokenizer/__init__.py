"""Text to pieces and back: pieces learned from the corpus, or those of a pretrained backbone."""

from pathlib import Path

from gpg.data.tokenizer.base import FILES, DecodedWord, Encoded, Tokenizer
from gpg.data.tokenizer.borrowed import SPECIAL, BorrowedTokenizer
from gpg.data.tokenizer.learned import END, PAD, LearnedTokenizer

__all__ = [
    "END",
    "FILES",
    "PAD",
    "BorrowedTokenizer",
    "DecodedWord",
    "Encoded",
    "LearnedTokenizer",
    "Tokenizer",
    "load_tokenizer",
]


def load_tokenizer(folder: Path) -> Tokenizer:
    return (BorrowedTokenizer if (folder / SPECIAL).exists() else LearnedTokenizer).load(folder)
