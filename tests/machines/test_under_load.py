"""The proof that docs/scaling.md describes. `--load-seconds 600` is its long form."""

from knowledge.store.settling import AT_ONCE
from tests.machines import faults
from tests.machines.audit import Audit
from tests.machines.load import Load


def test_nothing_is_lost_while_each_part_is_killed_in_turn(fleet, source, pytestconfig, capsys):
    seconds = pytestconfig.getoption("--load-seconds")
    # Enough that a worker has to settle them, if there is the time to check each.
    spokes = AT_ONCE + 50 if seconds else 10
    fleet.boot(fleet.machines)
    with Load(fleet, source, spokes=spokes) as load:
        load.start()
        faults.inflict(fleet, load, seconds)
        load.stop()
        findings = Audit(fleet, load).findings()
    if seconds:
        with capsys.disabled():
            print(
                "",
                *(f"{n:>9,} {what}" for what, n in sorted(load.journal.counts.items())),
                sep="\n",
            )
    assert findings == []
