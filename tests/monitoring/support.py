"""Looking at a served store from outside, as its operator's tools do."""

import json
import sqlite3
from contextlib import closing, contextmanager

import httpx
import psycopg
from prometheus_client.parser import text_string_to_metric_families

METRICS_TOKEN = "the-secret-of-the-scraper"


def get(installation, path, **headers):
    """On a new connection, so that any web process may answer."""
    return httpx.get(installation.url + path, headers=headers, trust_env=False, timeout=60)


def statuses_of_probes(installation):
    return [get(installation, path).status_code for path in ("/healthz", "/readyz")]


class Scrape:
    def __init__(self, installation):
        response = get(installation, "/metrics", Authorization=f"Bearer {METRICS_TOKEN}")
        self.text = response.raise_for_status().text
        families = text_string_to_metric_families(self.text)
        self.samples = [sample for family in families for sample in family.samples]

    def __call__(self, name, **labels):
        """The sum of the samples with these labels, or None if there is none."""
        values = [
            sample.value
            for sample in self.samples
            if sample.name == f"stilltrue_{name}" and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def requests(self, method, route, status):
        labels = {"method": method, "route": route, "status": str(status)}
        return self("request_duration_seconds_count", **labels)


def log_lines(installation):
    return [json.loads(line) for line in installation.output().splitlines() if line.startswith("{")]


def signed_in(installation):
    """A browser's session, which sends what htmx does."""
    http = httpx.Client(base_url=installation.url, trust_env=False, timeout=60)
    http.get(installation.link())
    http.headers["X-CSRFToken"] = http.cookies["stilltrue_csrf"]
    return http


@contextmanager
def database_of(installation):
    url, file = installation.env.get("DATABASE_URL"), installation.home / "data/stilltrue.sqlite3"
    if url:
        opened = psycopg.connect(url, autocommit=True)
    else:
        opened = sqlite3.connect(file, timeout=30, autocommit=True)
    with closing(opened):
        yield opened
