"""What we know of English words: which carry no content, which deny, and which are numbers or dates."""

# ruff: noqa: SIM905

import gzip
from bisect import bisect_left
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

from gpg.text.traced_words import folded
from gpg.text.words import is_punctuation

FUNCTION_WORDS = frozenset(
    """a an the this that these those some any each every all both either another other such several
    many much more most i me my we us our you your he him his she her it its they them their who
    whom whose which what himself herself itself themselves there here when where while how why am
    is are was were be been being has have had having do does did will would can could may might
    shall should must s t d m ll re ve of in on at to for from by with about as into onto over under
    between among through during before after since until against within including regarding due per
    than up out off and or but so if because although though despite whether also however
    additionally furthermore moreover meanwhile then now very just""".split()
)
NEGATIONS = frozenset("not no never none nobody nothing nowhere neither nor cannot without".split())

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen""".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()
NUMBER_WORDS = {
    word: Decimal(value)
    for word, value in [
        *zip(_UNITS, range(20), strict=True),
        *zip(_TENS, range(20, 100, 10), strict=True),
        *zip(_ORDINALS, range(1, 13), strict=True),
        *{"dozen": 12, "hundred": 100, "thousand": 1000}.items(),
        *{"million": 10**6, "billion": 10**9, "trillion": 10**12}.items(),
    ]
}

_DAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_MONTHS = "january february march april may june july august september october november december".split()
# Each day and month, and a month's short form, with its full name.
CALENDAR = {name: name for name in _DAYS + _MONTHS} | {name[:3]: name for name in _MONTHS}
CALENDAR["sept"] = "september"

# Peoples whose name does not follow from their country's by an ending.
PEOPLES = {
    "french": "france", "dutch": "netherlands", "spanish": "spain", "swiss": "switzerland", "greek": "greece",
    "welsh": "wales", "danish": "denmark", "irish": "ireland", "polish": "poland", "finnish": "finland",
    "thai": "thailand", "english": "england", "scottish": "scotland", "norwegian": "norway",
    "portuguese": "portugal", "filipino": "philippines", "afghan": "afghanistan", "german": "germany",
}  # fmt: skip


def is_content(word: str) -> bool:
    return not is_punctuation(word) and folded(word) not in FUNCTION_WORDS


@lru_cache(maxsize=100_000)
def lemmas(word: str) -> frozenset[str]:
    """The dictionary forms of a lower-case word. Empty for a name, a function word or a foreign word."""
    lines, overrides = _dictionary()
    # A line is word,category,lemma/lemma. The hyphen is the character after the comma.
    rows = (
        line.split(",") for line in lines[bisect_left(lines, f"{word},") : bisect_left(lines, f"{word}-")]
    )
    found = {category.upper(): forms.split("/") for _, category, forms in rows} | overrides.get(word, {})
    return frozenset(lemma.lower() for forms in found.values() for lemma in forms)


@cache
def _dictionary() -> tuple[list[str], dict[str, Any]]:
    """LemmInflect's table as sorted lines, and its corrections. Its own look-up first parses all 80,000."""
    from lemminflect import config
    from lemminflect.codecs.OverridesCodec import OverridesCodec

    with gzip.open(config.lemma_lu_fn, "rt", encoding="utf-8") as table:
        return sorted(table.read().splitlines()), OverridesCodec.load(config.lemma_overrides_fn)
