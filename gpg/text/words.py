"""What counts as a word, for the tokenizer and for every metric. Traces have gpg/text/traced_words.py."""

import regex

# Written so that Python's `regex` and the tokenizers library read it alike. `#` is a letter because
# Gigaword writes digits so. Han and kana have no spaces, so each of their characters stands alone.
LETTER = r"(?:(?![\p{Han}\p{Hiragana}\p{Katakana}])[\p{L}\p{M}\p{N}#])"
# Gigaword's two spellings of an unknown word are one ordinary word, in training and in scoring.
UNKNOWN, UNKNOWN_ALIAS = "UNK", "<unk>"
# Letters of a word that decode.no_repeat_words blocks. The words that a sentence must repeat are shorter.
LONG_WORD = 4

_WORD = regex.compile(rf"{UNKNOWN_ALIAS}|{LETTER}+|\S")
_ALPHANUMERIC = regex.compile(r"[\p{L}\p{N}#]")

Span = tuple[int, int]


def word_spans(text: str) -> list[Span]:
    """A word is a run of letters, marks and digits, or any other single character but a space."""
    return [match.span() for match in _WORD.finditer(text)]


def words(text: str) -> list[str]:
    """The lower-cased words of a text, punctuation among them."""
    return _WORD.findall(text.replace(UNKNOWN_ALIAS, UNKNOWN).lower())


def plain(text: str) -> str:
    """What two texts must share to count as the same: all but letter case and white space."""
    return " ".join(text.replace(UNKNOWN_ALIAS, UNKNOWN).lower().split())


def is_punctuation(word: str) -> bool:
    return _ALPHANUMERIC.search(word) is None
