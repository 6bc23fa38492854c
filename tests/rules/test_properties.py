from hypothesis import assume, given, settings
from hypothesis import strategies as st

from knowledge.rules import belief
from knowledge.rules.addresses import Address
from knowledge.rules.ageing import stand
from knowledge.rules.kinds import Kind, Lifetime
from knowledge.rules.log import Entry, replay
from knowledge.rules.reading import Judge, Node
from knowledge.rules.sentences import sentence
from knowledge.rules.times import DAY, HOUR, NEVER, YEAR

half_lives = st.sampled_from([HOUR, 7 * DAY, 90 * DAY, NEVER])
evidence = st.lists(st.tuples(st.integers(0, 10 * DAY), st.booleans()), max_size=19).map(sorted)


@settings(max_examples=500)
@given(evidence, half_lives, half_lives, st.integers(0, YEAR))
def test_the_closed_form_for_contested_agrees_with_the_sum(earlier, half_life, refute, later):
    seen = [*earlier, (10 * DAY, True)]
    life, at = Lifetime(half_life, half_life, NEVER, refute), 10 * DAY + later
    p, _ = belief.weigh(seen, life, at)
    assume(abs(p - 0.5) > 1e-9)
    start, end = belief.contested_span(seen, life)
    assert (start <= at < end) == (p < 0.5)


def test_refutations_that_outlast_confirmations_contest_a_fact_later():
    kind = Kind(fresh_for="1h", expire_after="never", refute_half_life="100h")
    log = [Entry(type, 0, "v", "s", "agent", "source") for type in ("value", "refute", "confirm")]
    held = replay(None, log, kind)
    assert stand(held, kind, HOUR // 2).reason is None
    assert stand(held, kind, 2 * HOUR).reason == "contested"


def test_an_undated_value_is_stale_at_best_until_it_is_confirmed():
    kind = Kind(fresh_for="30d")

    def read(*log):
        node = Node(1, Address("", "e", "k"), "k", replay(None, log, kind), "7")
        return Judge({1: node}, {"k": kind}, at=HOUR).read(1)

    imported = Entry("value", 0, "v", "file", "agent", "unknown")
    undated = read(imported, imported)
    assert (undated.state, undated.status, undated.held.n) == ("stale", "unprobed", 0)
    assert "STALE, undated" in sentence(undated)
    confirmed = read(imported, Entry("confirm", 1, "v", "s", "agent", "source"))
    assert (confirmed.state, confirmed.held.basis) == ("fresh", "source")
