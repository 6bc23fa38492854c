"""A space's settings: kinds and sources."""

import json

from knowledge.accounts.actors import Actor
from knowledge.errors import ConflictError, InvalidError
from knowledge.models import Fact, KindOverride, Source
from knowledge.reads.effects import Effects, effects_of_kind
from knowledge.requests import KindSettings
from knowledge.rules.kinds import ANSWER, BUILT_IN, GENERAL, Kind
from knowledge.rules.times import ALWAYS
from knowledge.rules.values import Value
from knowledge.store import settling
from knowledge.store.catalog import revise
from knowledge.store.ledger import open_ledger


def put_kind(
    actor: Actor, name: str, settings: KindSettings, reason: str = "", seen: str | None = None
) -> Kind:
    """Replace a kind's settings. They apply at once to every fact of that kind.

    `seen` is the digest of the settings that the caller started from.
    """
    actor.require_whole_space()
    stated = settings.stated()
    # Otherwise editing `instruction` for any other reason would quietly stop it pinning.
    stated.setdefault("pinned", BUILT_IN.get(name, {}).get("pinned", False))
    if stated["pinned"] and name in (GENERAL, ANSWER):
        raise InvalidError(f"{name} is a default kind, so it can't be pinned.", "pinned")

    with open_ledger(actor) as ledger:
        if seen not in (None, Value.of(ledger.catalog.stated.get(name, {})).digest):
            raise ConflictError(
                f"Someone else has changed {name} meanwhile, so nothing was saved. Open it again."
            )
        if settings.checker:
            ledger.catalog.require_checker(settings.checker, "checker")
        override, _ = KindOverride.objects.get_or_create(space_id=actor.space_id, name=name)
        before = json.loads(override.settings) if override.settings else BUILT_IN.get(name)
        if json.dumps(stated) == override.settings:
            return ledger.catalog.kinds[name]
        override.settings = json.dumps(stated)
        override.save()
        ledger.record("set kind", target=name, before=before, after=stated, reason=reason)
        ledger.catalog = revise(actor.space_id)

        weighed = Fact.objects.filter(space_id=actor.space_id, kind=name, weighed=True)
        for timeline in ledger.by_id(list(weighed.values_list("id", flat=True))):
            timeline.refold_from(ALWAYS)
        ledger.save()
        settling.settle_kind(actor.space_id, name, ledger.catalog.kinds)
        return ledger.catalog.kinds[name]


def preview_kind(actor: Actor, name: str, settings: KindSettings) -> Effects:
    actor.require_whole_space()
    return effects_of_kind(actor.space_id, name, Kind(**settings.stated()))


def put_source(actor: Actor, name: str, reliability: float, reason: str = "") -> None:
    actor.require_whole_space()
    with open_ledger(actor) as ledger:
        sources = Source.objects.filter(space_id=actor.space_id, name=name)
        before = sources.values_list("reliability", flat=True).first()
        if before != reliability:
            sources.update_or_create(
                space_id=actor.space_id, name=name, defaults={"reliability": reliability}
            )
            ledger.record(
                "set source", target=name, before=before, after=reliability, reason=reason
            )
