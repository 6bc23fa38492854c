"""Callers for tests that run in this process."""

import json
from datetime import timedelta

from django.test import Client

from knowledge import clock
from knowledge.accounts import people
from knowledge.accounts.actors import Scope
from knowledge.accounts.models import Membership
from knowledge.accounts.spaces import ensure_space
from knowledge.accounts.tokens import create_token
from knowledge.models import Fact
from knowledge.reads.listing import read_all
from knowledge.rules.times import format_instant, parse_duration


class Clock:
    def __init__(self, traveller):
        self._traveller = traveller

    def advance(self, duration):
        self._traveller.shift(timedelta(microseconds=parse_duration(duration)))

    def rewind(self, duration):
        self._traveller.shift(-timedelta(microseconds=parse_duration(duration)))


def now():
    return format_instant(clock.now())


def ago(duration):
    return format_instant(clock.now() - parse_duration(duration))


def ahead(duration):
    return format_instant(clock.now() + parse_duration(duration))


def on(*keys, entity="e"):
    return [{"entity": entity, "key": key} for key in keys]


def reasons(view):
    return [(culprit["key"], culprit["reason"]) for culprit in view["because"]]


class Api:
    """Each call checks its status, which is 200 unless `expect` says otherwise."""

    def send(self, method, path, *, query=None, body=None, headers=None):
        raise NotImplementedError

    def call(self, method, path, *, expect=200, body=None, **options):
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        response = self.send(method, f"/api/v1/{path}", body=body, **options)
        assert expect in (None, response.status_code), response.content
        return response.json() if expect else response

    def get(self, path, expect=200, **query):
        return self.call("GET", path, expect=expect, query=query)

    def post(self, path, body, expect=200, headers=None):
        return self.call("POST", path, expect=expect, body=body, headers=headers)

    def write(self, key, value, expect=200, entity="e", **fields):
        path = "answers" if "inputs" in fields else "facts"
        return self.post(path, {"entity": entity, "key": key, "value": value, **fields}, expect)

    def batch(self, writes, expect=200):
        return self.post("batch", {"writes": [{"entity": "e", **each} for each in writes]}, expect)

    def act(self, action, key, expect=200, entity="e", **fields):
        return self.post(f"facts/{action}", {"entity": entity, "key": key, **fields}, expect)

    def read(self, key, expect=200, entity="e", **query):
        return self.get("facts/lookup", expect, entity=entity, key=key, **query)

    def about(self, topic, key, expect=200, entity="e", **query):
        return self.get(f"facts/{topic}", expect, entity=entity, key=key, **query)

    def keys(self, **filters):
        return [item["key"] for item in self.get("facts", **filters)["items"]]

    def kind(self, name, expect=200, **settings):
        return self.call("PUT", f"kinds/{name}", expect=expect, body=settings)

    def checker(self, name, expect=200, **settings):
        return self.call(
            "PUT", f"checkers/{name}", expect=expect, body={"type": "http", **settings}
        )


class Agent(Api):
    def __init__(self, scope="write", space="default", subject="", name="agent"):
        self.space = ensure_space(space)
        self.token = create_token(self.space, name, Scope[scope.upper()], subject)
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})

    def send(self, method, path, *, query=None, body=None, headers=None):
        return self.client.generic(
            method, path, body or b"", "application/json", headers=headers, query_params=query
        )


class Operator:
    """Works through the dashboard's own URLs."""

    def __init__(self, role="operator", space="default", name="ops"):
        self.space = ensure_space(space)
        self.user = people.create_user(name, "a long enough password")
        Membership.objects.create(user=self.user, space=self.space, role=role)
        self.client = Client()
        self.client.force_login(self.user)

    def open(self, path="", expect=200, **query):
        response = self.client.get(f"/spaces/{self.space.name}/{path}", query)
        assert response.status_code == expect, response.content
        return response

    def page(self, path="", expect=200, **query):
        return self.open(path, expect, **query).text

    def post(self, path, fields=None, expect=200):
        url = f"/spaces/{self.space.name}/{path}"
        response = self.client.post(url, fields or {}, headers={"HX-Request": "true"})
        assert response.status_code == expect, response.content
        return response

    def shown(self, key):
        fact = Fact.objects.get(space=self.space, key=key)
        [(_, reading)] = read_all(self.space.pk, [fact.pk])
        return {"fact": fact.pk, "seen": reading.seen}

    def target(self, key, type="fact"):
        return "{}:{fact}={seen}".format(type, **self.shown(key))

    def press(self, action, key, expect=200, **fields):
        return self.post(
            "decide/", {"targets": self.target(key), "action": action, **fields}, expect
        )

    def correct(self, key, value, expect=200, **fields):
        kind = Fact.objects.get(space=self.space, key=key).kind
        typed = {"value": json.dumps(value), "format": "json", "kind": kind, **fields}
        return self.post("correct/", self.shown(key) | typed, expect)

    def rule(self, action, proposed, expect=200):
        target = f"proposal:{proposed['proposal']['id']}={self.shown(proposed['key'])['seen']}"
        return self.post("decide/", {"action": action, "targets": target}, expect)

    def undo(self, decided, expect=200):
        return self.post("undo/", {"operation": decided.context["operation_id"]}, expect)

    def queue(self, **filters):
        """Each row's key and why it is there, in order."""
        rows = self.open("review/", **filters).context["rows"]
        return [(item.reading.node.address.key, item.why) for item, _ in rows]
