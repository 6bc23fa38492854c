"""Moving a kind that learns to the threshold that its history suggests."""

from contextlib import suppress

from knowledge.accounts.models import Space
from knowledge.accounts.spaces import keeper
from knowledge.errors import ConflictError
from knowledge.fields import parse
from knowledge.models import KindOverride
from knowledge.reads.chances import suggestion_for
from knowledge.requests import KindSettings
from knowledge.rules.times import format_duration
from knowledge.rules.values import Value
from knowledge.services.policy import put_kind
from knowledge.store.catalog import current_catalog

# A smaller move isn't worth an entry in the audit log, or settling every fact of the kind.
WORTHWHILE = 1.25


def adapt_learning_kinds() -> None:
    learning = KindOverride.objects.filter(settings__contains='"learn"').select_related("space")
    for override in learning:
        _adapt(override.space, override.name)


def _adapt(space: Space, name: str) -> None:
    """Only `fresh_for` is learnt. A stated expiry stays, and so does a strict kind's."""
    catalog = current_catalog(space.pk)
    kind, stated = catalog.kinds[name], catalog.stated[name]
    if not (kind.learns and (suggestion := suggestion_for(space.pk, name))):
        return
    (least, most), life = kind.learns, kind.present
    keeps_expiry = kind.strict or "expire_after" in stated
    wanted = min(
        max(suggestion.fresh_for, least), most, life.expire_after if keeps_expiry else most
    )
    is_near = max(wanted, life.fresh_for) < WORTHWHILE * min(wanted, life.fresh_for)
    if wanted == life.fresh_for or (is_near and least <= life.fresh_for <= most):
        return
    changes = {"fresh_for": format_duration(wanted)}
    if keeps_expiry:
        changes["expire_after"] = stated.get("expire_after") or format_duration(life.expire_after)
    settings = parse(KindSettings, stated | changes)
    with suppress(ConflictError):  # An operator has just edited it.
        put_kind(
            keeper(space, "learning"),
            name,
            settings,
            suggestion.evidence.capitalize(),
            Value.of(stated).digest,
        )
