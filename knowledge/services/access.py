"""Who may enter a space: its tokens and members, and new spaces. Every change is audited."""

from typing import Literal

from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from knowledge.accounts import people, tokens
from knowledge.accounts.actors import Actor, Scope
from knowledge.accounts.models import Membership, Space, Token, User
from knowledge.accounts.spaces import check_name
from knowledge.errors import ConflictError, InvalidError, NotFoundError
from knowledge.fields import Instant, Note, Part, Strict, Subject
from knowledge.rules.times import format_instant
from knowledge.store.ledger import open_ledger


class NewToken(Strict):
    name: Part
    scope: Literal["read", "write", "pin", "admin"] = "write"
    subject: Subject = ""
    """Binds it to one end user or project."""
    expires_at: Instant | None = None
    reason: Note = ""


class Role(Strict):
    name: Part
    role: Literal["viewer", "operator", "admin", "none"]
    reason: Note = ""


def tokens_of(actor: Actor, subject: str | None) -> QuerySet[Token]:
    actor.require_whole_space()
    found = Token.objects.filter(space_id=actor.space_id).exclude(digest="").order_by("-id")
    return found if subject is None else found.filter(subject=subject)


def issue_token(actor: Actor, new: NewToken) -> str:
    """Return its secret, which is stored only as a hash."""
    actor.require_whole_space()
    with open_ledger(actor) as ledger:
        if new.expires_at is not None and new.expires_at <= ledger.now:
            raise InvalidError("This is in the past.", "expires_at")
        space, scope = Space.objects.get(pk=actor.space_id), Scope[new.scope.upper()]
        secret = tokens.create_token(space, new.name, scope, new.subject, new.expires_at)
        settings = new.model_dump(mode="json", exclude={"name", "reason"}, exclude_none=True)
        after = {"prefix": secret[: tokens.PREFIX_LENGTH], **settings}
        ledger.record("create token", target=new.name, after=after, reason=new.reason)
        return secret


def revoke_token(actor: Actor, prefix: str, reason: str = "") -> Token:
    with open_ledger(actor) as ledger:
        token = tokens_of(actor, None).filter(prefix=prefix[: tokens.PREFIX_LENGTH]).first()
        if token is None:
            raise NotFoundError("There is no token with that prefix.")
        if token.ends_at is None or token.ends_at > ledger.now:
            before = {
                "prefix": token.prefix,
                "ends": token.ends_at and format_instant(token.ends_at),
            }
            after = before | {"ends": format_instant(ledger.now)}
            token.ends_at = ledger.now
            token.save(update_fields=["ends_at"])
            ledger.record(
                "revoke token", target=token.name, before=before, after=after, reason=reason
            )
        return token


def set_role(actor: Actor, change: Role) -> str | None:
    """If this made a new account, return the secret of a link that signs it in."""
    actor.require_whole_space()
    if change.name == people.OWNER:
        raise ConflictError(f"{people.OWNER} is an admin of every space, and stays so.")
    if actor.role == "operator" and change.name == actor.name:
        raise ConflictError("Ask another admin to change your own role.")
    with open_ledger(actor) as ledger:
        user, link = User.objects.filter(username=change.name).first(), None
        if user is None and change.role == "none":
            raise NotFoundError(f"There is no user {change.name!r}.")
        if user is None:
            # Never for an existing account: the link would open its other spaces too.
            user = people.create_user(change.name, None)
            link = people.issue_link(user)
        membership = Membership.objects.filter(user=user, space_id=actor.space_id)
        before = membership.values_list("role", flat=True).first()
        after = None if change.role == "none" else change.role
        membership.delete()
        if after:
            Membership.objects.create(user=user, space_id=actor.space_id, role=after)
        ledger.record(
            "set role", target=user.username, before=before, after=after, reason=change.reason
        )
        return link


def create_space(actor: Actor, name: str) -> Space:
    """An operator becomes its admin."""
    actor.require_whole_space()
    with open_ledger(actor) as ledger:
        try:
            with transaction.atomic():
                space = Space.objects.create(name=check_name(name))
        except IntegrityError:
            raise ConflictError("There is a space with this name already.", "name") from None
        if actor.role == "operator":
            user = User.objects.get(username=actor.name)
            Membership.objects.create(user=user, space=space, role=Membership.Role.ADMIN)
        ledger.record("create space", target=name)
        return space
