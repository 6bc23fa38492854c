"""Limits on wrong passwords. They are counted in the database, so they hold across processes.

A limit on an account would let anyone lock its user out. So a browser that has signed in to the
account before is counted apart, where nobody else's guesses reach.
"""

import secrets
from collections.abc import Callable
from ipaddress import IPv6Address, IPv6Network, ip_address

from django.core import signing

from knowledge import clock
from knowledge.accounts.models import SignInAttempt, User
from knowledge.accounts.tokens import hash_secret
from knowledge.errors import TooManyRequestsError
from knowledge.rules.times import DAY, MINUTE, SECOND

WINDOW = 5 * MINUTE
AT_ONE_ACCOUNT_FROM_ONE_PLACE = 5
FROM_ONE_PLACE = 25
AT_ONE_ACCOUNT = 50
BROWSER_KNOWN_SECONDS = 365 * DAY // SECOND


def mark_for_browser(name: str) -> str:
    """What a browser keeps, to show later that it has signed in as `name`."""
    return _signer(name).sign(secrets.token_hex(16))


def guess(name: str, address: str, mark: str, is_right: Callable[[], bool]) -> bool:
    """Try a password, unless there have been too many wrong ones."""
    now = clock.now()
    limits = {hash_secret(what): limit for what, limit in _limits(name, address, mark).items()}
    _require_room(limits, now, own=[])  # So that a flood of guesses writes nothing.
    SignInAttempt.objects.filter(at__lte=now - WINDOW).delete()
    # Counted before it is tried, or guesses sent together would all find room.
    attempts = SignInAttempt.objects.bulk_create(SignInAttempt(counter=c, at=now) for c in limits)
    own, is_wrong = [each.pk for each in attempts], False
    try:
        _require_room(limits, now, own)
        is_wrong = not is_right()
    finally:
        if not is_wrong:
            SignInAttempt.objects.filter(pk__in=own).delete()
    return not is_wrong


def _limits(name: str, address: str, mark: str) -> dict[str, int]:
    try:
        browser = _signer(name).unsign(mark, max_age=BROWSER_KNOWN_SECONDS)
    except signing.BadSignature:
        place = _place(address)
        return {
            f"pair {place} {name}": AT_ONE_ACCOUNT_FROM_ONE_PLACE,
            f"place {place}": FROM_ONE_PLACE,
            f"account {name}": AT_ONE_ACCOUNT,
        }
    return {f"browser {browser}": AT_ONE_ACCOUNT_FROM_ONE_PLACE}


def _require_room(limits: dict[str, int], now: int, own: list[int]) -> None:
    recent = SignInAttempt.objects.filter(at__gt=now - WINDOW).exclude(pk__in=own).order_by("-at")
    blocking = [
        attempt.at
        for counter, limit in limits.items()
        for attempt in recent.filter(counter=counter)[limit - 1 : limit]
    ]
    if blocking:
        raise TooManyRequestsError("Too many wrong passwords.", wait=max(blocking) + WINDOW - now)


def _place(address: str) -> str:
    """One IPv6 subscriber has a whole /64 to choose from."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return "unknown"
    if isinstance(parsed, IPv6Address):
        return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
    return str(parsed)


def _signer(name: str) -> signing.TimestampSigner:
    """A new password ends the old marks. Whoever knew the last one may have collected thousands."""
    named = User.objects.filter(username=name) if name.isprintable() else User.objects.none()
    password = named.values_list("password", flat=True).first()
    return signing.TimestampSigner(salt=f"known browser of {name} {password}")
