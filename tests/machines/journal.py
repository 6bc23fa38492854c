"""Requests as a careful agent sends them, and a record of what it was told of each."""

import itertools
import random
import threading
import time
from collections import Counter
from typing import NamedTuple

import httpx

PATIENCE_SECONDS = 120
REPEATED_SHARE = 0.05

ACKNOWLEDGED, REFUSED, UNANSWERED = "acknowledged", "refused", "unanswered"


class Sent(NamedTuple):
    """Each of its observations carries `note`, by which it is found in history."""

    note: str
    path: str
    writes: list[dict]
    fate: str


class Journal:
    def __init__(self):
        self.sent, self.counts = [], Counter()
        self._lock = threading.Lock()

    def count(self, what, how_many=1):
        with self._lock:
            self.counts[what] += how_many


class Caller:
    """For one thread. Its choices depend only on its name."""

    def __init__(self, name, agents, journal):
        self.dice, self.journal = random.Random(name), journal
        self._agents = agents
        self._notes = (f"{name} {n}" for n in itertools.count())

    def any_server(self):
        return self.dice.randrange(len(self._agents))

    def get(self, path, server=None, **query):
        return self._expect(self._insist(server, "GET", path, query=query)[0], 200)

    def read(self, address, server=None, **query):
        self.journal.count("lookups")
        return self.get("facts/lookup", server, **address, last_known=True, **query)

    def pages(self, path, **query):
        cursor = {}
        while True:
            page = self.get(path, limit=500, **query, **cursor)
            yield from page["items"]
            if page["next"] is None:
                return
            cursor = {"cursor": page["next"]}

    def prompt(self, query):
        body = {"query": query, "budget_tokens": 400}
        return self._expect(self._insist(None, "POST", "context", body=body)[0], 200)

    def change(self, path, *writes, server=None, may_refuse=False):
        """Until it is answered. Returns the reply, and the server that did not give it."""
        note, request = self._request(path, writes)
        response, server = self._insist(server, "POST", path, **request)
        refused = may_refuse and response.status_code == 422
        reply = self._expect(response, 422 if refused else 200)
        self.journal.sent.append(Sent(note, path, writes, REFUSED if refused else ACKNOWLEDGED))
        if self.dice.random() < REPEATED_SHARE and not refused:  # As if the reply had been lost.
            self._expect(self._insist(1 - server, "POST", path, **request)[0], 200)
            self.journal.count("requests repeated on purpose")
        return reply, 1 - server

    def batch_once(self, writes, server):
        note, request = self._request("batch", writes)
        if response := self._try(server, "POST", "batch", **request):
            self._expect(response, 200)
        self.journal.sent.append(
            Sent(note, "batch", writes, ACKNOWLEDGED if response else UNANSWERED)
        )

    def _request(self, path, writes):
        note = next(self._notes)
        noted = [{**write, "note": note} for write in writes]
        body = {"writes": noted} if path == "batch" else noted[0]
        return note, {"body": body, "headers": {"Idempotency-Key": note}}

    def _insist(self, server, method, path, **request):
        server = self.any_server() if server is None else server
        give_up = time.monotonic() + PATIENCE_SECONDS
        while not (response := self._try(server, method, path, **request)):
            assert time.monotonic() < give_up, f"Neither server answers {method} {path}"
            server = 1 - server
            time.sleep(0.1)
        return response, server

    def _try(self, server, method, path, **request):
        self.journal.count("requests")
        try:
            response = self._agents[server].call(method, path, expect=None, **request)
        except httpx.NetworkError, httpx.RemoteProtocolError:
            self.journal.count("requests that met a dead server")
            return None
        if response.status_code == 503:
            self.journal.count("requests answered 503")
            return None
        return response

    @staticmethod
    def _expect(response, status):
        assert response.status_code == status, (response.request, response.text)
        return response.json()
