import re
import subprocess
from pathlib import Path

import pytest

from tests.support import programs
from tests.support.live import PYTHON

EXAMPLE = Path(__file__).parents[2] / "examples" / "text_to_sql" / "run.py"


@pytest.fixture(params=["sqlite", "postgresql"])
def arguments(request):
    if request.param == "sqlite":
        yield []
        return
    with programs.postgresql() as server:
        yield [server.new_database()]


def test_a_proven_query_goes_out_with_its_column_and_comes_back_with_it(arguments):
    done = subprocess.run([PYTHON, EXAMPLE, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    steps = re.split(r"^\d\. ", done.stdout, flags=re.MULTILINE)[1:]
    assert [re.findall(r"\[(in|out)\]", step) for step in steps] == [
        ["in", "in", "in"],
        ["in", "in"],
        ["in", "out", "in"],
        ["in", "in"],
    ]
    assert ["SELECT sum(total)" in step for step in steps] == [False, True, False, True]
