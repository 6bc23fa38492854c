"""Normalising text in linear time."""

import unicodedata
from typing import Literal

import regex

_JOINER = "\u034f"
_MARK = rf"[[\p{{M}}\uff9e\uff9f]--{_JOINER}]"
_LONG_RUN = regex.compile(rf"(?V1){_MARK}{{30}}(?={_MARK})")


def normalised(text: str, form: Literal["NFC", "NFKD"] = "NFC") -> str:
    """Sorting a run of marks is quadratic, so long ones are broken, as Unicode's UAX 15 advises."""
    if text.isascii():
        return text
    return unicodedata.normalize(form, _LONG_RUN.sub(rf"\g<0>{_JOINER}", text))
