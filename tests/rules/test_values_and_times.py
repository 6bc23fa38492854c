import json

import pytest

from knowledge.rules import times
from knowledge.rules.values import Value


def digest(text):
    return Value.of(json.loads(text)).digest


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1", "1.0"),
        ("0", "-0.0"),
        ("1e22", "1" + "0" * 22),
        ("-1.5e308", "-15" + "0" * 307),
        ("9999999999999998.0", "9999999999999998"),
        ("1e300", "1" + "0" * 300),
        ('{"a": 1, "b": [{"c": 2.0, "d": 3}]}', '{"b": [{"d": 3, "c": 2}], "a": 1}'),
    ],
)
def test_equal_json_has_one_digest(one, other):
    assert digest(one) == digest(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("true", "1"),
        ("false", "null"),
        ('"8"', "8"),
        ("[1, 2]", "[2, 1]"),
        ("0.1", "0.10000000000000002"),
        ("9223372036854775808", "9223372036854775809"),
        ("1" + "0" * 30, "1" + "0" * 29 + "1"),
    ],
)
def test_different_json_has_different_digests(one, other):
    assert digest(one) != digest(other)


def test_digests_are_stable_because_stores_hold_them():
    assert digest('"310 EUR"') == "9711a68c8c0c3868778a8f87aa6d0cca"


@pytest.mark.parametrize("text", ["30s", "5m", "1h30m", "90d", "2d4h", "250ms", "never"])
def test_a_duration_is_written_as_it_is_read(text):
    assert times.format_duration(times.parse_duration(text)) == text


@pytest.mark.parametrize(
    "text", ["", "30", 30, None, "-5m", "0s", "5 minutes", "1001y", "9" * 400 + "d"]
)
def test_what_is_no_duration_is_refused(text):
    with pytest.raises(ValueError, match="duration"):
        times.parse_duration(text)


@pytest.mark.parametrize(
    ("span", "words"),
    [
        ("1s", "1 second"),
        ("119s", "119 seconds"),
        ("2m", "2 minutes"),
        ("31h", "31 hours"),
        ("48h", "2 days"),
    ],
)
def test_spans_in_words(span, words):
    assert times.span_in_words(times.parse_duration(span)) == words
