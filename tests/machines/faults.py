"""What is done to the fleet while it is under load."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.machines.load import POOL

SECONDS_A_ROUND = 120


def inflict(fleet, load, seconds):
    """Rounds of all seven faults. The load sets the pace if `seconds` leaves too little time."""
    rounds, striker = max(seconds // SECONDS_A_ROUND, 1), _Striker(fleet, load)
    # Those that leave leases behind come first, so that these run out meanwhile.
    faults = [
        *(partial(_kill, worker) for worker in fleet.workers),
        *(partial(_stop_postgresql, mode) for mode in ("fast", "immediate")),
        _kill_redis,
        *(partial(_kill, web) for web in fleet.webs),
    ]
    share = seconds / rounds / len(faults)
    load.goes_on(workers=fleet.workers)
    for fault in faults * rounds:
        ends = time.monotonic() + share
        load.journal.count(fault(fleet, load, striker, share / 4))
        load.goes_on(max(ends - time.monotonic(), 0), workers=fleet.workers)


class _Striker:
    """Times each blow to fall at a random point of a large batch."""

    def __init__(self, fleet, load):
        self._load, self._caller = load, load.caller("doomed")
        fleet.slow_doomed_commits()

    def strike(self, blow, server=None):
        server = self._caller.any_server() if server is None else server
        started = time.monotonic()
        self._send(server)
        usual = time.monotonic() - started
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(self._send, server)
            time.sleep(self._caller.dice.uniform(0, usual))
            blow()
            sending.result()

    def _send(self, server):
        self._caller.batch_once(self._load.new_values(POOL), server)


def _kill(machine, fleet, load, striker, seconds):
    is_web = machine in fleet.webs
    striker.strike(machine.crash, fleet.webs.index(machine) if is_web else None)
    load.goes_on(seconds)
    machine.boot()
    return "web processes killed" if is_web else "workers killed"


def _kill_redis(fleet, load, striker, seconds):
    striker.strike(fleet.kill_redis)
    load.goes_on(seconds)
    fleet.start_redis()
    return "Redis killed"


def _stop_postgresql(mode, fleet, load, striker, seconds):
    striker.strike(partial(fleet.postgresql.stop, mode))
    time.sleep(max(seconds, 0.5))
    fleet.postgresql.start()
    return f"PostgreSQL stopped, {mode}"
