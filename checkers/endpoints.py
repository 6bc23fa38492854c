"""A URL and headers as settings: what makes them valid, and filling them in for one fact."""

import re
from typing import Annotated
from urllib.parse import quote, unquote, urlsplit

from pydantic import AfterValidator, Field

from checkers import placeholders
from checkers.asking import HIDDEN
from checkers.interface import CheckError, Context, Question
from knowledge.fields import Note


def require_web(url: str, *, if_it_has_credentials: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("Give a full URL that starts with http:// or https://.")
    if "@" in parts.netloc:
        raise ValueError(if_it_has_credentials)


def _fixed_host(url: str) -> str:
    if "{" in urlsplit(url).netloc:
        raise ValueError("A placeholder can't be part of the host. Put it in the path or query.")
    remedy = "Put credentials in a header, as {secret.NAME}, not in the URL."
    require_web(url, if_it_has_credentials=remedy)
    if re.search(r"[{}]", placeholders.blank(url)):
        raise ValueError(
            f"The placeholders are {placeholders.LISTED}. Write any other brace as %7B or %7D."
        )
    return url


def _well_formed(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if value == HIDDEN:
            raise ValueError(f"Give the header {name!r} its real value: replies only hide it.")
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or not re.fullmatch(r"[ -~]*", value):
            raise ValueError(f"The header {name!r} must be one line of plain ASCII.")
    return headers


Url = Annotated[Note, AfterValidator(_fixed_host)]
Headers = Annotated[dict[str, Note], Field(fail_fast=True), AfterValidator(_well_formed)]


def fill_url(template: str, question: Question, context: Context) -> str:
    url = placeholders.fill(template, question, lambda text: quote(text, safe=""), context)
    # Encoding doesn't help here: many servers decode a path before they resolve its dots.
    if (climbs := _dot_segments(url)) and climbs > _dot_segments(template):
        raise CheckError("This fact's address or arguments would climb the URL's path.")
    return url


def fill_headers(headers: dict[str, str], question: Question, context: Context) -> dict[str, str]:
    return {n: placeholders.fill(v, question, _in_header, context) for n, v in headers.items()}


def _dot_segments(url: str) -> int:
    path = unquote(re.split(r"[?#]", url, maxsplit=1)[0])
    return sum(step in (".", "..") for step in re.split(r"[/\\]", path))


def _in_header(text: str) -> str:
    return re.sub(r"[^ -~]", lambda match: quote(match[0]), text)
