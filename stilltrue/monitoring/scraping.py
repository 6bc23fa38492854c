"""What `/metrics` says: the requests of all web processes here, and the state of the store."""

from collections.abc import Iterator
from pathlib import Path
from shutil import disk_usage

from django.db import connection
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from checkers import gauges
from knowledge import clock, outages, sql
from stilltrue.monitoring.pulse import pulse

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4


class _Everything(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from MultiProcessCollector(None).collect()  # type: ignore[no-untyped-call]
        measured: list[gauges.Gauge] = []
        if not pulse.fault:
            with outages.tolerated():
                measured = list(gauges.of_the_store(clock.now()))
        up = gauges.Gauge("database_up", "1 if the store could be read.", {(): bool(measured)})
        yield from map(_family, [up, *measured, *_disk()])


def scrape() -> bytes:
    return generate_latest(_Everything())


def _disk() -> list[gauges.Gauge]:
    folder = Path(connection.settings_dict["NAME"]).parent
    if not (sql.on_sqlite() and folder.is_dir()):
        return []
    free = disk_usage(folder).free
    return [gauges.Gauge("disk_free_bytes", "Room left for the SQLite file.", {(): free})]


def _family(gauge: gauges.Gauge) -> Metric:
    family = GaugeMetricFamily(f"stilltrue_{gauge.name}", gauge.meaning, labels=gauge.labels)
    for labels, value in gauge.values.items():
        family.add_metric(labels, value)
    return family
