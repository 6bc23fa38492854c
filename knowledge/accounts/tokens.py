"""Agents' tokens: a public prefix that finds the row, and a secret that is stored only hashed."""

import hashlib
import hmac
import secrets

from knowledge import clock, sql
from knowledge.accounts.actors import Actor, Scope
from knowledge.accounts.models import Space, Token
from knowledge.errors import UnauthorizedError

PREFIX_LENGTH = 15

_FIND = """
    SELECT t.digest, t.ends_at, t.space_id, s.name, t.name, t.scope, t.subject, t.id
    FROM accounts_token t JOIN accounts_space s ON s.id = t.space_id
    WHERE t.prefix = %s
"""

# The space of each token that has been let in, by its prefix. It is only for the log.
_spaces: dict[str, str] = {}


def hash_secret(secret: str) -> str:
    # 256 random bits can't be guessed, so a slow or keyed hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def create_token(
    space: Space, name: str, scope: Scope, subject: str = "", ends_at: int | None = None
) -> str:
    secret = f"st_{secrets.token_hex(6)}_{secrets.token_hex(32)}"
    Token.objects.create(
        space=space,
        name=name,
        prefix=secret[:PREFIX_LENGTH],
        digest=hash_secret(secret),
        scope=scope.name.lower(),
        subject=subject,
        ends_at=ends_at,
        created_at=clock.now(),
    )
    return secret


def authenticate(authorization: str) -> Actor:
    """The agent behind an Authorization header. Nothing is cached: revoking is immediate."""
    scheme, _, secret = authorization.partition(" ")
    secret = secret.strip()
    if scheme.lower() != "bearer" or not secret:
        raise UnauthorizedError(
            "Send the header 'Authorization: Bearer TOKEN'. Get one with: token create NAME"
        )
    found = sql.rows(_FIND, [secret[:PREFIX_LENGTH]]) if secret.isprintable() else []
    for digest, ends_at, space_id, space, name, scope, subject, token_id in found:
        if hmac.compare_digest(digest, hash_secret(secret)):
            if ends_at is not None and ends_at <= clock.now():
                raise UnauthorizedError("This token was revoked or has expired. Ask for a new one.")
            _spaces[secret[:PREFIX_LENGTH]] = space
            return Actor(space_id, space, "agent", name, Scope[scope.upper()], subject, token_id)
    raise UnauthorizedError("This store has no such token. Get one with: token create NAME")


def known_token(authorization: str) -> tuple[str, str] | tuple[None, None]:
    """The prefix and space of a token that this process has let in. Other text isn't repeated."""
    prefix = authorization.partition(" ")[2].strip()[:PREFIX_LENGTH]
    return (prefix, _spaces[prefix]) if prefix in _spaces else (None, None)


def local_agent(space: Space, name: str, scope: Scope, subject: str) -> Actor:
    """For a process that has the database itself. Its row opens nothing, but tallies its reads."""
    stated = {"space": space, "name": name, "scope": scope.name.lower(), "subject": subject}
    token, _ = Token.objects.get_or_create(
        prefix="local_" + hash_secret(f"{space.pk} {name} {scope} {subject}")[:10],
        defaults={**stated, "digest": "", "created_at": clock.now()},
    )
    return Actor(space.pk, space.name, "agent", name, scope, subject, token.pk)
