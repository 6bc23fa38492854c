import json
from pathlib import Path

import pytest

from knowledge.api.schemas import View

CASES = json.loads((Path(__file__).parents[1] / "data" / "worked.json").read_text())
PATHS = {"write": "facts", "answer": "answers"}


def assert_matches(actual, expected, where):
    if isinstance(expected, dict):
        for name, part in expected.items():
            assert_matches(actual[name], part, f"{where}.{name}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), where
        for index, part in enumerate(expected):
            assert_matches(actual[index], part, f"{where}.{index}")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, abs=0.000051), where
    else:
        assert (actual, type(actual)) == (expected, type(expected)), where


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_worked_case(case, admin, clock):
    for name, settings in case["kinds"].items():
        admin.kind(name, **settings)
    for step in case["steps"]:
        body = {name: field for name, field in step.items() if name != "do"}
        admin.post(PATHS.get(step["do"], f"facts/{step['do']}"), body)

    for read in case["reads"]:
        view = admin.read(read["key"], entity=read["entity"], at=read["at"])
        View.model_validate(view)
        assert_matches(view, read["expect"], f"{read['key']} at {read['at']}")
        assert ("value" in view) == ("value" in read["expect"])
