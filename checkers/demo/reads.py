"""A week of simulated reads, so that the demo's chart and review queue have something to go by."""

import random

from knowledge.accounts.actors import Actor, Scope
from knowledge.accounts.models import Space, Token
from knowledge.accounts.tokens import create_token
from knowledge.models import Fact
from knowledge.reads.lookup import examine
from knowledge.rules.addresses import Address
from knowledge.rules.times import DAY, HOUR
from knowledge.services import uses


def simulate_reads(actor: Actor, now: int) -> None:
    """Who asked for what is made up. What each read met is what the store held that day."""
    space = Space.objects.get(pk=actor.space_id)
    create_token(space, "simulated-agent", Scope.READ, ends_at=now)
    token, dice = Token.objects.get(space=space), random.Random(1)
    tallies: dict[uses.Read, int] = {}
    companies = Fact.objects.filter(space=space, entity__startswith="company:").order_by("id")
    for address in companies.values_list(*Address._fields):
        popularity = dice.random() ** 2
        for day in range(7):
            _, reading = examine(actor, Address(*address), at=now - day * DAY)
            found = reading.held.digest, reading.met, space.pk
            tallies |= {
                (reading.node.id, token.pk, hour, *found): dice.randint(1, 5)
                for hour in range(now - now % HOUR - day * DAY, 0, -HOUR)[:24]
                if dice.random() < popularity
            }
    uses.store(tallies)
