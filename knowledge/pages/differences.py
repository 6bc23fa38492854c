"""How one text became another, word by word."""

import re
from difflib import SequenceMatcher

_WORDS = re.compile(r"\w+(?:\.\w+)*|\s+|.", re.DOTALL)
# Matching is quadratic, so longer texts are compared only after their common ends are set aside.
_MOST_WORDS = 600
_CONTEXT = 80


def differences(before: str, after: str) -> list[tuple[str, str]]:
    """Runs of (same, removed or added; text). Long unchanged runs are cut to their ends."""
    old, new = _WORDS.findall(before), _WORDS.findall(after)
    start = _common(old, new)
    end = _common(old[start:][::-1], new[start:][::-1])
    gone, come = old[start : len(old) - end], new[start : len(new) - end]
    steps = [("replace", 0, len(gone), 0, len(come))]
    if len(gone) + len(come) <= _MOST_WORDS:
        steps = list(SequenceMatcher(None, gone, come).get_opcodes())

    runs = [("same", old[:start])]
    for tag, old_from, old_to, new_from, new_to in steps:
        runs.append(("same" if tag == "equal" else "removed", gone[old_from:old_to]))
        if tag != "equal":
            runs.append(("added", come[new_from:new_to]))
    runs.append(("same", old[len(old) - end :]))
    return [(tag, _cut(tag, "".join(words))) for tag, words in runs if words]


def _common(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


def _cut(tag: str, text: str) -> str:
    kept = _CONTEXT if tag == "same" else 10 * _CONTEXT
    return f"{text[:kept]} … {text[-kept:]}" if len(text) > 3 * kept else text
