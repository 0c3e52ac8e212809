"""Two numbers that are written differently, and yet agree."""

from collections.abc import Sequence
from decimal import Decimal

from gpg.text.traced_words import folded
from gpg.tracing.relations import value

# After these words a number may be rounded. Whether up or down is left to the entailment model.
HEDGES = frozenset(
    {"about", "almost", "approximately", "around", "nearly", "over", "roughly", "than", "under"}
)
MOST_ROUNDING = Decimal("0.2")


def restates(summary: Sequence[str], place: int, source: Sequence[str], slot: int) -> bool:
    """Whether the summary's word gives the source's number: 4m for 4 million, or over 1,800 for 1,821."""
    is_hedged = place > 0 and folded(summary[place - 1]) in HEDGES
    return any(
        ours == theirs or (is_hedged and _rounds(ours, theirs))
        for ours in _amounts(*summary[place : place + 2])
        for theirs in _amounts(*source[slot : slot + 2])
    )


def _amounts(word: str, after: str = "") -> list[Decimal]:
    """What a number stands for alone, and with a scale after it, as in 4 million or 4 m."""
    number, scale = value(word), value(after) or value(f"1{after}")
    if not isinstance(number, Decimal):
        return []
    return [number, number * scale] if after.isalpha() and isinstance(scale, Decimal) else [number]


def _rounds(rounded: Decimal, exact: Decimal) -> bool:
    last_digit = Decimal(10) ** int(rounded.normalize().as_tuple().exponent)
    return abs(rounded - exact) < min(last_digit, MOST_ROUNDING * abs(exact))
