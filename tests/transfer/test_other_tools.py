"""Each tool's file, in the shape that the tool writes."""

import json

import pytest

from knowledge.errors import RefusedError
from knowledge.models import Proposal
from knowledge.transfer import json_items
from tests.transfer.files import bring, fates, faults, views

MEMORIES = [
    {
        "id": "492e641d",
        "memory": "Is allergic to peanuts",
        "hash": "6f5f3855",
        "metadata": {"topic": "food"},
        "created_at": "2025-07-20T01:30:36.275141-07:00",
        "updated_at": None,
        "user_id": "user-1",
    },
    {
        "id": "fb045d57",
        "memory": "Lives in Münster",
        "metadata": None,
        "created_at": "2025-01-01T00:00:00Z",
        "updated_at": "2026-02-27T00:00:00+00:00",
        "user_id": "user-2",
        "agent_id": "travel",
        "expiration_date": "2026-03-01",
    },
]


@pytest.mark.parametrize(
    "content",
    [
        {"results": MEMORIES},
        {"count": 1234.5, "next": None, "results": MEMORIES, "relations": []},
        MEMORIES,
        json.dumps(MEMORIES),
        json.dumps({"results": MEMORIES}, ensure_ascii=False).encode("utf-16"),
        json.dumps(MEMORIES, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        "\n\n".join(map(json.dumps, MEMORIES)),
        "\n".join(json.dumps({"results": [each]}) for each in MEMORIES),
        json.dumps(MEMORIES).replace("_at", "At").replace("_id", "Id").replace("_date", "Date"),
    ],
    ids=range(9),
)
@pytest.mark.parametrize("block", [1, 100_000])
def test_mem0(admin, monkeypatch, content, block):
    monkeypatch.setattr(json_items, "_BLOCK", block)
    assert bring(content, timezone="Asia/Tokyo").format == "mem0"
    found = views(admin, all_subjects=True)
    peanuts, home = found["Is allergic to peanuts"], found["Lives in Münster"]
    assert (peanuts["subject"], peanuts["state"]) == ("user-1", "stale")
    assert peanuts["checked_at"] == "2025-07-20T08:30:36.275141Z"
    assert (home["subject"], home["checked_at"]) == ("user-2", "2026-02-27T00:00:00Z")
    assert home["expires_at"] == "2026-03-02T00:00:00Z"


def test_people_are_never_merged_silently(admin):
    nobody = {"memory": "Prefers mornings", "created_at": None}
    report = bring([*MEMORIES, nobody], subject="user-1")
    assert list(faults(report).values()) == [
        "subject: This belongs to 'user-2', not to 'user-1'. Leave out --subject, and each row "
        "keeps its own."
    ]
    assert "become shared" in " ".join(bring([*MEMORIES, nobody], dry_run=True).remarks)

    bring([nobody], subject="user-3")
    bring([{"memory": "Asked about visas", "run_id": "r1"}, {"memory": "Is a pilot", "user_id": 7}])
    subjects = [view["subject"] for view in views(admin, all_subjects=True).values()]
    assert subjects == ["user-3", "run:r1", "7"]


def test_the_mcp_memory_server(agent):
    lines = [
        {
            "type": "entity",
            "name": "Acme",
            "entityType": "company",
            "observations": ["Ships daily"],
        },
        {"type": "relation", "from": "Acme", "to": "Norda", "relationType": "uses"},
        {"type": "relation", "from": "Acme", "to": "Sudra", "relationType": "uses"},
    ]
    bring("\n".join(map(json.dumps, lines)))
    found = views(agent, entity="Acme")
    assert list(found) == ["company", "Ships daily", "Acme uses Norda", "Acme uses Sudra"]
    assert {(v["age_basis"], v["state"]) for v in found.values()} == {("unknown", "stale")}
    assert fates(bring({"entities": lines[:1], "relations": lines[1:]})) == {"unchanged": 4}


def test_langgraph_namespaces_stay_apart(agent):
    times = {"created_at": "2025-01-01T00:00:00+00:00", "updated_at": "2026-01-01T00:00:00+00:00"}
    namespaces = {"a/b": ["a", "b"], "a%2Fb": ["a/b"], "a%252Fb/é.": ["a%2Fb", "é."]}
    items = [
        {"namespace": parts, "key": "k", "value": {"of": entity, "id": 2**70}, **times}
        for entity, parts in namespaces.items()
    ]
    assert fates(bring({"items": items})) == {"written": 3}
    for entity in namespaces:
        view = agent.read("k", entity=entity)
        assert view["value"] == {"of": entity, "id": 2**70}
        assert view["checked_at"] == "2026-01-01T00:00:00Z"


def test_a_superseded_graphiti_edge_is_history(agent):
    edge = {"name": "BASED_IN", "group_id": "", "created_at": "2026-02-28 00:00:00+00:00"}
    edge |= {"valid_at": "2024-01-01T00:00:00Z", "invalid_at": None, "expired_at": None}
    bring(
        [
            edge | {"fact": "In Oslo", "expired_at": "2026-02-28T00:00:00Z"},
            edge | {"fact": "In Bodø", "invalid_at": "2025-01-01T00:00:00Z"},
            edge | {"fact": "In Bergen"},
            {"name": "BASED_IN", "fact": "In Norway", "valid_at": None},
        ]
    )
    found = views(agent)
    assert [view["verdict"] for view in found.values()] == ["out", "out", "in", "in"]
    assert found["In Bergen"]["checked_at"] == "2024-01-01T00:00:00Z"
    assert found["In Norway"]["age_basis"] == "unknown"
    then = agent.read(found["In Oslo"]["key"], entity="notes", at="2025-06-01T00:00:00Z")
    assert then["value"] == "In Oslo"


MARKDOWN = """\
---
tags:
- not a memory
---
# Project

A paragraph.

## Database
* Runs on port 5433,
  not 5432
  - since March
```
- not a bullet
```
### Rules
1. Ask before dropping a table
## Style
- Never use tabs
"""


def test_markdown_notes_and_instructions(agent):
    report = bring(MARKDOWN.replace("\n", "\r\n"), "MEMORY.md")
    assert fates(report) == {"written": 1, "proposed": 2}
    assert {value: view["entity"] for value, view in views(agent).items()} == {
        "Runs on port 5433,\nnot 5432\n- since March": "Database",
        "Ask before dropping a table": "Database / Rules",
        "Never use tabs": "Style",
    }
    assert "Paragraphs and code are left out" in " ".join(report.remarks)


@pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md"])
def test_instruction_files_propose_pins_and_make_none(agent, name):
    assert fates(bring(MARKDOWN, name)) == {"proposed": 3}
    assert {proposal.guard for proposal in Proposal.objects.all()} == {"pin_requested"}
    assert agent.keys(pinned=True) == []


@pytest.mark.parametrize(
    ("name", "fate"),
    [
        ("CLAUDE.local.md", "proposed"),
        ("AGENTS (1).md", "proposed"),
        ("agent-memory.md", "written"),
    ],
)
def test_which_names_are_those_of_instruction_files(name, fate):
    assert fates(bring("- Uses pnpm\n", name)) == {fate: 1}


def test_several_top_headings_are_no_title_and_keep_their_bullets_apart(agent):
    content = "# Buyer\n- Likes tea\n# Seller\n- Likes tea\n## Health\n- Is diabetic\n"
    assert fates(bring(content, "MEMORY.md")) == {"written": 3}
    entities = [view["entity"] for view in agent.get("facts")["items"]]
    assert entities == ["Buyer", "Seller", "Seller / Health"]


def test_a_user_named_only_beside_a_list_is_not_dropped(agent):
    for wrapper in (
        {"user_id": "u1", "memories": [{"memory": "Is diabetic"}]},
        {"facts": [{"text": "a", "subject": "u1"}, {"text": "Is diabetic"}], "subject": "u1"},
    ):
        with pytest.raises(RefusedError, match=r"line 1: .* beside its rows"):
            bring(wrapper)
    assert agent.keys() == []
    bring({"user_id": "u1", "results": [{"memory": "Is diabetic", "userId": "u1"}]})
    assert (len(agent.keys(subject="u1")), agent.keys()) == (1, [])


def test_langgraph_items_are_said_to_be_shared_unless_given_a_subject():
    items = [{"namespace": ["memories", "u1"], "key": "k", "value": {}}]
    assert "A namespace isn't a subject" in " ".join(bring(items).remarks)
    assert "A namespace isn't a subject" not in " ".join(bring(items, subject="u1").remarks)


def test_json_rows_keep_their_types(agent):
    bring({"writes": [{"entity": "e", "key": "k", "value": None}, {"Text": "A sentence"}]})
    assert [view["value"] for view in views(agent).values()] == [None, "A sentence"]


def test_bad_json_rows_are_named_by_their_lines():
    lines = '{"text": "a"}\n{"text": \n\n7\n{"entity": "e", "key": "k", "value": NaN}\n'
    found = faults(bring(lines + '{"text": "a", "inputs": [1]}\n' + "[" * 100_000))
    causes = ["valid JSON", "JSON object", "NaN", "inputs", "too deeply"]
    assert list(found) == [2, 4, 5, 6, 7]
    assert all(cause in said for cause, said in zip(causes, found.values(), strict=True))

    pretty = json.dumps(
        [{"memory": "a"}, {"memory": None}, {"memory": "b", "user_id": []}], indent=1
    )
    assert faults(bring(pretty)) == {5: "memory: This is required, as text."}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[\n{"memory": "a"},\n{"memory": "b"}', "line 3: .* the end of the file"),
        ('[\n{"memory": "a"},\n{"memory":\n "b}]', "line 4: .* unterminated"),
        ('[{"memory": "a"} {"memory": "b"}]', "expected a comma"),
        ("[{'memory': 'a'}]", "double quotes"),
        ('[{"content": "a"}]', "the first has 'content'"),
    ],
)
def test_json_that_is_refused_whole(content, cause):
    with pytest.raises(RefusedError, match=cause):
        bring(content)


def test_the_format_can_be_stated(agent):
    row = {"entity": "e", "key": "k", "value": 1, "memory": "of another kind"}
    bring([row], format="json")
    assert agent.read("k")["value"] == 1
