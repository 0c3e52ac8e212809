"""Whether a text is in a language that an entailment model knows."""

from collections.abc import Collection

import regex

READ = 2000  # Characters.
# A few words can look like any language. Another must beat the known ones by this much, in log-odds.
MARGIN = 20.0
# A name says little of the language around it.
_NAME = regex.compile(r" \p{Lu}\p{Ll}+")


def unknown_language(text: str, known: Collection[str]) -> str | None:
    """The code of the text's language, if it is clearly none of the known ones."""
    import py3langid

    ranked = py3langid.rank(_NAME.sub("", " ".join(text.split())[:READ]).lower())
    language, best = ranked[0]
    best_known = max((score for code, score in ranked if code in known), default=None)
    return language if best_known is None or best - best_known > MARGIN else None
