"""CSV as people really save it, and as we write it."""

import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.errors import RefusedError
from knowledge.models import Fact
from knowledge.transfer import text
from tests.support.agent import Agent, ago, on
from tests.transfer.files import bring, exported, fates, faults, table, views

PLAIN = "entity,key,value\ne,code,007\ne,city,Köln\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("cp1252"),
        gzip.compress(PLAIN.encode(), mtime=0),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ", "),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", ",,\n"),
        PLAIN.replace("\n", "\n,,\n\n"),
        PLAIN.rstrip(),
        PLAIN.replace("entity,key,value", '"Entity", KEY ,Value'),
        "Our facts; March 2026,,\n\n" + PLAIN,
        "# Exported by hand\n" + PLAIN,
        "sep=;\n" + PLAIN.replace(",", ";"),
        "value,id,key,entity\n007,1,code,e\nKöln,2,city,e\n",
        "entity,key,value\ne,code,007\nentity,key,value\ne,city,Köln\n",
    ],
)
def test_the_same_table_however_it_was_saved(agent, content):
    assert fates(bring(content)) == {"written": 2}
    assert [agent.read(key)["value"] for key in ("code", "city")] == ["007", "Köln"]


def test_accents_are_found_after_a_megabyte_of_plain_letters(agent):
    bring(table(*[f"e,k{n},{'x' * 200_000}," for n in range(6)], "e,city,Köln,"))
    assert agent.read("city")["value"] == "Köln"


def test_a_lone_column_of_sentences_keeps_its_commas(agent):
    bring('```\n# Exported: today\nText\nLikes tea, not coffee\n"Says ""hello"""\n```')
    assert set(views(agent)) == {"Likes tea, not coffee", 'Says "hello"'}


def test_every_optional_column(agent):
    header = "entity,key,value,User ID,kind,source,Time,ttl,valid_until,colour"
    row = "e,k,1.10,u1,Preference,crm,2026-02-28T12:00:00+02:00,30d,2026-03-05,red"
    report = bring(table(row, header=header))
    view = agent.read("k", subject="u1")
    assert (view["value"], view["kind"], view["source"]) == ("1.10", "preference", "crm")
    assert view["checked_at"] == "2026-02-28T10:00:00Z"
    assert view["expires_at"] == "2026-03-06T00:00:00Z"
    assert "The column 'colour' is ignored." in report.remarks


@pytest.mark.parametrize(
    ("written", "options", "meant"),
    [
        ("2026-02-03", {}, "2026-02-03T00:00:00Z"),
        ("2026/02/03 5:00", {}, "2026-02-03T05:00:00Z"),
        ("2026-02-03 05:00", {"timezone": "Asia/Tokyo"}, "2026-02-02T20:00:00Z"),
        ("25/01/2026", {}, "2026-01-25T00:00:00Z"),
        ("1/25/26 5:30 PM", {}, "2026-01-25T17:30:00Z"),
        ("01.02.2026", {"dates": "day-first"}, "2026-02-01T00:00:00Z"),
        ("01/02/2026", {"dates": "month-first"}, "2026-01-02T00:00:00Z"),
        ("3-Feb-26", {}, "2026-02-03T00:00:00Z"),
        ("Tue Feb 03 2026 06:00:00 GMT+0100 (CET)", {}, "2026-02-03T05:00:00Z"),
        ("46056.5", {}, "2026-02-03T12:00:00Z"),
        ("1770094800", {}, "2026-02-03T05:00:00Z"),
        ("1770094800000", {}, "2026-02-03T05:00:00Z"),
    ],
)
def test_times(agent, written, options, meant):
    bring(table(f"e,k,v,{written}"), **options)
    assert agent.read("k")["checked_at"] == meant


@pytest.mark.parametrize(
    ("row", "options", "cause"),
    [
        ("e,k,v,03/04/2025", {}, "--dates day-first"),
        ("e,k,v,25/01/2026", {"dates": "month-first"}, "isn't a time"),
        ("e,k,v,February 3", {}, "isn't a time"),
        ("e,k,v,2026", {}, "isn't a time"),
        ("e,k,v,3 Feb 2026 10:00 IST", {}, "isn't a time"),
        ("e,k,v,0001-01-01T00:00:00+05:00", {}, "from the year 2"),
        ("e,k,v,2026-03-02", {}, "in the future"),
        ("e,k,310,50,EUR", {}, "more cells"),
        ("e,k", {}, "Missing: value"),
        (",k,v,", {}, "Missing: entity"),
        ("e,k,a\0b,", {}, "NUL"),
        (f"e,{'k' * 513},v,", {}, "at most 512"),
        ("e,k,Köln,", {"encoding": "ascii"}, "--encoding"),
        ("Köln,k,v,", {"encoding": "ascii"}, "--encoding"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_nothing_is_written(row, options, cause):
    report = bring("A title\n" + table('e,good,"two\nlines",', "", row), **options)
    assert list(faults(report)) == [6]
    assert cause in faults(report)[6]
    assert not Fact.objects.exists()


def test_bad_rows_can_be_skipped(agent):
    report = bring(
        table("e,a,1,", "e,b,2,prefrence", header="entity,key,value,kind"), skip_bad_rows=True
    )
    assert fates(report) == {"written": 1, "bad": 1}
    assert "The nearest: preference" in faults(report)[3]
    assert agent.keys() == ["a"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"PK\x03\x04....", "Save it as CSV"),
        (bytes(range(256)) * 9, "isn't recognised"),
        ("name,colour\nsky,blue\n", "needs a header"),
        ("entity,key,value,time,date\n", "Two columns mean observed_at"),
        (table("e,a,1,", 'e,b,"never closed,', "e,c,3,"), "line 3: A quote"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-6], "cut short"),
        (gzip.compress(b"\n" * 3 * text.MIB, mtime=0), "unpacks to more than 2 MiB"),
    ],
    ids=lambda given: given[:20] if isinstance(given, str) else "bytes",
)
def test_a_file_that_is_refused_whole(monkeypatch, content, cause):
    monkeypatch.setattr(text, "MAX_UNPACKED", 2 * text.MIB)
    with pytest.raises(RefusedError, match=cause):
        bring(content, skip_bad_rows=True)
    assert not Fact.objects.exists()


awkward = st.text("'=+-@\t\r\n ,;\"a1é", max_size=5)


@settings(max_examples=40)
@given(
    st.data(), awkward.filter(bool), awkward | st.sampled_from([-1, 1.5, None, True, {"a": [1]}])
)
def test_no_cell_is_a_formula_and_all_come_back(data, name, value):
    spaces = [f"space{Fact.objects.count()}{side}" for side in "ab"]
    origin, copy = (Agent(space=space) for space in spaces)
    place = {"entity": name, "subject": data.draw(awkward)}
    origin.write(name, value, source=name, observed_at=ago("3d"), ttl="5d", **place)
    content = exported(spaces[0], "csv")

    cells = [cell for row in csv.reader(io.StringIO(content.decode("utf-8-sig"))) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert fates(bring(content, space=spaces[1])) == {"written": 1}
    assert copy.read(name, **place) == origin.read(name, **place)
    assert fates(bring(content, space=spaces[0])) == {"unchanged": 1}


def test_a_csv_export_brings_nothing_back_to_life(agent):
    agent.batch([{"key": key, "value": key} for key in ("kept", "refuted", "retracted")])
    agent.write("answer", "answer", inputs=on("kept"))
    agent.write("expired", "expired", kind="location", observed_at=ago("1d"))
    agent.act("refute", "refuted")
    agent.act("retract", "retracted")
    bring(table("e,undated,undated,"))
    bring(exported(format="csv"), space="copy")
    states = {value: view["state"] for value, view in views(Agent(space="copy")).items()}
    assert states == {"kept": "fresh", "expired": "expired", "undated": "stale"}
