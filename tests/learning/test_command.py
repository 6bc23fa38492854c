import gzip
import json
from io import StringIO
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError, call_command

from checkers.replay.files import Row, read_rows
from checkers.replay.history import rows_of_space
from checkers.replay.trace import trace_of
from knowledge.rules.times import parse_instant
from tests.support.agent import ago, on

HEADER = "time,kind,entity,key,value\n"
CSV = f'{HEADER}2026-01-01T00:00:00Z,k,Café,a,"1,5"\n2026-01-20T00:00:00Z,k,Café,a,\n'
GZIPPED = gzip.compress(CSV.encode(), mtime=0)  # It is part of a test's id, which must not vary.
POLICIES = ["one_ttl", "kind_ttl", "on_read", "stilltrue"]


@pytest.fixture
def saved(tmp_path):
    def save(content=CSV):
        path = tmp_path / "R&D.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def run(*args):
    call_command("replay", "--checks-per-day", "1", *map(str, args), stdout=(out := StringIO()))
    return out.getvalue()


def test_json_has_the_fixed_shape_and_a_file_needs_no_database(saved):
    printed = json.loads(run(saved(), "--json", "--demand", "zipf", "--seed", 3))
    assert {key: list(value) for key, value in printed.items()} == {
        "checks": POLICIES,
        "wrong": POLICIES,
    }
    assert printed["checks"]["stilltrue"] == 19


def test_the_table_and_the_chart_name_every_policy(saved, tmp_path):
    table = run(saved(), "--chart", tmp_path / "chart.svg")
    labels = list(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    assert all(policy in table and policy in labels for policy in POLICIES)
    assert "Wrong answers on R&D" in labels


@pytest.mark.parametrize(
    "content",
    [
        GZIPPED,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "My export\n\nEntity; Key; Time; Kind; Value; Note\n"
        "Café;a;2026-01-01;k;1,5;\n;;;;;\nCafé;a;2026-01-20 01:00+01:00;k;;gone\n",
    ],
)
def test_files_as_people_save_them(saved, content):
    assert list(read_rows(saved(content))) == [
        Row(parse_instant("2026-01-01T00:00:00Z"), "k", "Café", "a", "1,5"),
        Row(parse_instant("2026-01-20T00:00:00Z"), "k", "Café", "a", ""),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs a header row"),
        (HEADER, "nothing to replay"),
        (CSV + "01/02/2026,k,e,a,1\n", "Line 4: '01/02/2026' isn't an ISO 8601 time"),
        (CSV + "2026-02-01,k,e,a,1,5\n", "Line 4: It has 6 cells"),
        (CSV + "2026-02-01,k,,a,1\n", "Line 4: A row needs an entity"),
        (CSV + '2026-02-01,k,e,a,"1\n', "Line 4: unexpected end"),
        (CSV.encode("cp1252"), "Save it as CSV UTF-8"),
        (GZIPPED[:-12], "damaged or cut short"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(saved, content, message):
    with pytest.raises(CommandError, match=message):
        run(saved(content))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["missing.csv"], "No such file"),
        (["x", "--checks-per-day", "nan"], "above 0"),
        (["x", "--seed", "-1"], "0 or more"),
        (["x", "--chart", "x.png"], "must end in .svg"),
    ],
)
def test_bad_options_are_refused(args, message):
    with pytest.raises(CommandError, match=message):
        run(*args)


def test_a_space_replays_the_changes_that_it_saw(agent, operator, clock):
    for days, value in [(9, "a"), (7, "a"), (4, "b")]:
        agent.write("k", value, observed_at=ago(f"{days}d"))
    agent.write("answer", 1, inputs=on("k"))
    operator.undo(operator.correct("k", "a slip"))

    trace = trace_of(rows_of_space("default"))
    assert (len(trace.kinds), trace.changes) == (1, 1)
    assert "only the changes that were seen" in run("--space", "default")
    with pytest.raises(CommandError, match="The nearest: default"):
        run("--space", "defualt")
