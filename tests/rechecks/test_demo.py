from checkers.demo import space as demo
from knowledge.models import Fact
from tests.support.agent import Agent, reasons
from tests.support.queue import work


def test_the_demo_keeps_moving_round_its_loop(store, clock):
    demo.load_on_first_start()
    agent = Agent(space="demo")
    assert Agent().keys() == []
    assert agent.keys(type="answer", verdict="out") == []
    assert len(agent.keys(pinned=True)) == 3

    for start in ("1s", "3h"):
        clock.advance(start)
        advice, causes = set(), set()
        for _ in range(24):
            clock.advance("5s")
            work()
            advice.add(agent.read("roomiest_car_park", entity="city centre").get("value"))
            causes.update(reasons(agent.read("where_to_park", entity="city guide")))
        assert len(advice - {None}) > 1
        assert ("roomiest_car_park", "changed") in causes


def test_a_removed_demo_stays_removed_and_takes_nothing_else(agent):
    agent.write("mine", 1)
    demo.load_on_first_start()
    demo.remove()
    demo.load_on_first_start()
    assert [fact.key for fact in Fact.objects.all()] == ["mine"]
