import psycopg

from tests.support.live import Installation
from tests.support.programs import postgresql, until


def test_a_new_store_is_analysed_without_waiting_for_autovacuum(tmp_path):
    with postgresql(autovacuum="off") as server:
        url = server.new_database()
        with Installation(tmp_path, url) as machine, psycopg.connect(url, autocommit=True) as db:
            machine.serve()
            machine.agent().batch([{"key": str(n), "value": n} for n in range(2000)])
            rows = "SELECT reltuples FROM pg_class WHERE relname = 'knowledge_fact'"
            until(lambda: db.execute(rows).fetchone() == (2000,), seconds=60)
            analysed = db.execute("SELECT DISTINCT tablename FROM pg_stats").fetchall()
    assert ("knowledge_fact",) in analysed
    assert ("accounts_space",) not in analysed
