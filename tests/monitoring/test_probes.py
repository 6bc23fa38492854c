import time

from stilltrue.monitoring.pulse import GAP_SECONDS, SLOW_SECONDS
from tests.monitoring.support import database_of, get, statuses_of_probes
from tests.support.programs import free_port, until


def test_probes_take_any_host_and_need_no_redis(installation):
    installation.env |= {
        "REDIS_URL": f"redis://127.0.0.1:{free_port()}/0",
        "STILLTRUE_URL": "https://stilltrue.example.com",
        "STILLTRUE_PROXIES": "127.0.0.1",
    }
    installation.serve()
    for host in ("10.1.2.3:8000", "web", "web_1.default.svc"):
        for path in ("/healthz", "/readyz"):
            assert get(installation, path, Host=host).json() == {"status": "ok"}
        assert get(installation, "/api/v1/whoami", Host=host).status_code == 400


def test_a_process_is_ready_only_with_the_migrations_that_it_needs(installation):
    installation.serve()
    rename = "UPDATE django_migrations SET app = '{}' WHERE app = '{}'"
    with database_of(installation) as database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) "
            "VALUES ('knowledge', '9999_of_a_later_version', CURRENT_TIMESTAMP)"
        )
        database.execute(rename.format("away", "checkers"))
        until(lambda: statuses_of_probes(installation) == [200, 503])
        assert "migrations" in get(installation, "/readyz").json()["detail"]
        database.execute(rename.format("checkers", "away"))
    until(lambda: statuses_of_probes(installation) == [200, 200])


def test_a_lock_on_the_table_that_the_pulse_reads_is_no_outage(installation):
    """On PostgreSQL, `VACUUM FULL` asks for such a lock, and waits with it behind any backup."""
    installation.serve()
    agent = installation.agent()
    agent.write("kept", 1)
    with database_of(installation) as database:
        if "DATABASE_URL" in installation.env:
            database.execute("BEGIN; LOCK django_migrations")
        else:
            database.execute("BEGIN EXCLUSIVE")
        for _ in range(SLOW_SECONDS + 2 * GAP_SECONDS):
            time.sleep(1)
            assert statuses_of_probes(installation) == [200, 200]
        assert agent.read("kept")["value"] == 1
