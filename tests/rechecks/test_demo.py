from checkers.demo import space as demo
from checkers.models import CheckRun
from knowledge.models import Fact
from tests.support.agent import Agent
from tests.support.queue import work


def test_the_demo_keeps_moving_round_its_loop(store, clock):
    demo.load_on_first_start()
    agent = Agent(space="demo")
    assert Agent().keys() == []
    assert agent.keys(type="answer", verdict="out") == []
    assert len(agent.keys(pinned=True)) == 3

    for start in ("1s", "3h"):
        clock.advance(start)
        seen = set()
        for _ in range(24):
            clock.advance("5s")
            work()
            view = agent.read("where_to_park", entity="city guide", known_at="2030-01-01T00:00:00Z")
            seen |= {culprit["reason"] for culprit in view["because"]} or {"in"}
        assert {"in", "changed"} <= seen
    assert not CheckRun.objects.filter(outcome="failed").exists()


def test_a_removed_demo_stays_removed_and_takes_nothing_else(agent):
    agent.write("mine", 1)
    demo.load_on_first_start()
    demo.remove()
    demo.load_on_first_start()
    assert [fact.key for fact in Fact.objects.all()] == ["mine"]
