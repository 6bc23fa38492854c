"""Whatever is wrong with a file, it is imported or refused in words, and never crashes."""

import itertools
import json
from contextlib import suppress

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.errors import RefusedError
from tests.support.agent import Agent, on
from tests.transfer.files import bring, exported

spaces = (f"space{number}" for number in itertools.count())
TIME = "2026-01-01T00:00:00Z"
ROWS = [
    {"entity": "e", "key": "k", "value": 1, "kind": "goal", "ttl": "1h", "valid_until": TIME},
    {"text": "t", "subject": "s", "source": "s", "note": "n", "observed_at": TIME},
    {"memory": "m", "user_id": "u", "metadata": {}, "created_at": TIME, "expiration_date": TIME},
    {"type": "entity", "name": "n", "entityType": "t", "observations": ["o"]},
    {"type": "relation", "from": "a", "to": "b", "relationType": "r"},
    {"namespace": ["a"], "key": "k", "value": {}, "updated_at": TIME},
    {"name": "N", "fact": "f", "group_id": "g", "valid_at": TIME, "expired_at": TIME},
]
ODD = [
    *(None, True, -1, 1e308, 10**30, "", " ", "\0", "\ud800", "x" * 3000, [], [[]], {"\ud800": 1}),
    *("never", "0001-01-01", "9999-12-31", "1 Jan 2026 10:00 +9999", "1/1/1", "1e999h", "²"),
]


def places(data):
    """Each (container, key) in nested JSON."""
    if isinstance(data, dict | list):
        for key in list(data) if isinstance(data, dict) else range(len(data)):
            yield data, key
            yield from places(data[key])


def import_what_is_sound(lines):
    space = next(spaces)
    report = bring("\n".join(map(json.dumps, lines)), space=space, skip_bad_rows=True)
    assert msgspec.json.encode(report)
    # And what it left can be read, and moved on.
    Agent("admin", space).get("facts", all_subjects=True)
    assert not bring(exported(space), space=space, dry_run=True).bad


@pytest.mark.parametrize("row", ROWS, ids=lambda row: "-".join(row))
def test_another_tools_row_with_an_odd_field(row):
    for odd in ODD:
        import_what_is_sound([row, *(row | {name: odd} for name in row)])


@settings(max_examples=40)
@given(st.data())
def test_an_export_with_an_odd_field(data):
    origin = Agent(space=next(spaces))
    origin.write("fact", 1, 202, kind="goal", ttl="1h")
    origin.write("answer", 2, inputs=on("fact"))
    lines = list(map(json.loads, exported(origin.space.name).splitlines()))
    found = list(places(lines))
    container, key = found[data.draw(st.integers(0, len(found) - 1))]
    container[key] = data.draw(st.sampled_from(ODD))
    with suppress(RefusedError):  # Its header or its last line may be what was hit.
        import_what_is_sound(lines)
