"""Holds each row of `routes.py` against every caller. A new route needs a row there."""

from collections import defaultdict

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve

from knowledge.accounts.models import Token
from stilltrue.mcp_transports import ALL_TOOLS
from tests.security.doors import send, url_of
from tests.security.routes import ROUTES
from tests.security.world import SECRET, World
from tests.support.agent import Agent, Operator

SCOPES = ["read", "write", "pin", "admin"]
ROLES = ["viewer", "operator", "admin"]


def through(*doors):
    return pytest.mark.parametrize("route", [r for r in ROUTES if r.door in doors], ids=str)


@pytest.fixture
def world(store, source):
    return World(source)


def assert_kept_out(reply, *statuses):
    assert reply.status in statuses if statuses else reply.status < 500, reply.text
    assert SECRET not in reply.text
    assert not reply.changed_the_space


def assert_let_in_from(least, callers, world, route):
    for rank, (name, caller) in enumerate(callers.items()):
        reply = send(world, route, caller.client)
        if rank >= list(callers).index(least):
            assert reply.status < 400, (name, reply.text)
        else:
            assert_kept_out(reply, 403)


@through("api", "shortcut", "mcp")
def test_a_token_reaches_only_its_scope_space_and_subject(world, route):
    revoked = Agent("admin", name="revoked")
    Token.objects.filter(name="revoked").update(ends_at=1)
    for stranger in (Client(), revoked.client, Operator("admin").client):
        assert_kept_out(send(world, route, stranger), 401)

    least = "admin" if route.needs == "space" else route.needs
    assert_let_in_from(least, {scope: Agent(scope) for scope in SCOPES}, world, route)

    assert_kept_out(send(world, route, Agent("admin", space="other").client))

    names_alice = "alice" in str(route.fields) or "lease" in route.fields
    unnamed = route._replace(fields={n: v for n, v in route.fields.items() if n != "subject"})
    for scope in SCOPES:
        bob = Agent(scope, subject="bob").client
        if names_alice or route.needs == "space":
            assert_kept_out(send(world, route, bob), 403)
        reply = send(world, unnamed, bob)
        assert reply.status < 500
        assert SECRET not in reply.text
        assert not reply.changed_alices_facts

    as_alice = send(world, route, Agent("admin", subject="alice").client)
    assert (as_alice.status == 403) == (route.needs == "space"), as_alice.text


@through("page")
def test_a_person_reaches_only_their_role_and_space(world, route):
    for stranger in (Client(), Agent("admin").client):
        assert_kept_out(send(world, route, stranger), 401)

    members = {role: Operator(role, name=role) for role in ROLES}
    assert_let_in_from("viewer" if route.needs == "account" else route.needs, members, world, route)

    outsider = Operator("admin", space="other", name="outsider").client
    if route.needs != "account":
        assert_kept_out(send(world, route, outsider), 404)
    # Under their own space's URL, with this space's ids.
    assert_kept_out(send(world, route, outsider, space="other"))

    if route.method == "POST":
        members["admin"].client.handler.enforce_csrf_checks = True
        assert_kept_out(send(world, route, members["admin"].client), 403)


@through("public")
def test_what_needs_no_sign_in_tells_nothing(world, route):
    assert_kept_out(send(world, route, Client()), int(route.needs))


def test_a_leak_or_a_change_would_be_noticed(world):
    routes, admin = {str(each): each for each in ROUTES}, Agent("admin").client
    for name in ("api GET facts", "api GET events", "api GET tokens", "mcp tools/call explain"):
        assert SECRET in send(world, routes[name], admin).text
    written = send(world, routes["api POST facts"], admin)
    assert written.changed_the_space
    assert written.changed_alices_facts


def patterns_of(resolver, start=""):
    for each in resolver.url_patterns:
        pattern = start + str(each.pattern)
        yield from patterns_of(each, pattern) if isinstance(each, URLResolver) else [pattern]


def test_every_route_and_method_is_in_the_table(world):
    methods, examples = defaultdict(set), {}
    for route in ROUTES:
        if route.door != "mcp":
            url = world.filled_in(url_of(route))
            pattern = resolve(url).route
            methods[pattern].add(route.method)
            if route.door != "public":
                examples[pattern] = url
    assert set(patterns_of(get_resolver())) == set(methods)

    for pattern, url in examples.items():
        for method in {"GET", "POST", "PUT", "PATCH", "DELETE"} - methods[pattern]:
            assert Client().generic(method, url).status_code == 405, (method, url)

    assert {route.path for route in ROUTES if route.method == "tools/call"} == {
        each.name for each in ALL_TOOLS
    }
