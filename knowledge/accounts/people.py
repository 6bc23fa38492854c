"""Operators: their accounts, their roles, and one-time sign-in links."""

import secrets

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX, make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from knowledge import clock
from knowledge.accounts.actors import Actor, Scope
from knowledge.accounts.models import Membership, SignInLink, Space, User
from knowledge.accounts.tokens import hash_secret
from knowledge.errors import InvalidError, NotFoundError
from knowledge.rules.times import HOUR

OWNER = "owner"
LINK_LIFE = HOUR

_SCOPES = {"viewer": Scope.READ, "operator": Scope.PIN, "admin": Scope.ADMIN}


def create_user(name: str, password: str | None) -> User:
    """Without a password, only a sign-in link opens it until its user sets one."""
    if name == OWNER:
        raise InvalidError(f"{OWNER!r} is the account that sign-in links open. Choose another.")
    user = User(username=name, password=make_password(password))
    try:
        user.full_clean()
        if password is not None:
            validate_password(password, user)
    except ValidationError as error:
        raise InvalidError(" ".join(error.messages)) from None
    user.save()
    return user


def find_user(name: str) -> User:
    if name == OWNER:
        defaults = {"is_superuser": True, "password": make_password(None)}
        return User.objects.get_or_create(username=OWNER, defaults=defaults)[0]
    user = User.objects.filter(username=name).first()
    if user is None:
        raise NotFoundError(f"There is no user {name!r}. Add one with: user create NAME")
    return user


def anyone_has_a_password() -> bool:
    return User.objects.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists()


def spaces_of(user: User) -> QuerySet[Space]:
    spaces = Space.objects.order_by("name")
    return spaces if user.is_superuser else spaces.filter(membership__user=user)


def as_operator(user: User, space_name: str) -> Actor:
    space = spaces_of(user).filter(name=space_name).first()
    if space is None:
        raise NotFoundError(f"There is no space {space_name!r} that you are a member of.")
    role = "admin" if user.is_superuser else Membership.objects.get(user=user, space=space).role
    return Actor(space.pk, space.name, "operator", user.username, _SCOPES[role])


def issue_link(user: User) -> str:
    """Return the secret part of a link that signs `user` in once."""
    secret, now = secrets.token_hex(32), clock.now()
    SignInLink.objects.filter(ends_at__lte=now).delete()
    SignInLink.objects.create(user=user, digest=hash_secret(secret), ends_at=now + LINK_LIFE)
    return secret


def redeem_link(secret: str) -> User | None:
    links = SignInLink.objects.filter(digest=hash_secret(secret), ends_at__gt=clock.now())
    link = links.select_related("user").first()
    # Of two requests at once, only one deletes the row.
    return link.user if link and links.delete()[0] and link.user.is_active else None
