import sys

from tests.api.test_meaning import model  # noqa: F401
from tests.support.programs import until


def test_new_values_become_findable_by_meaning(installation):
    installation.python = sys.executable  # The tests' own environment has the extra.
    installation.env["STILLTRUE_MEANING"] = "on"
    installation.serve()
    agent = installation.agent()
    agent.write("k", "Has two dogs and a parrot")
    assert until(lambda: agent.keys(q="pets")) == ["k"]
