"""How often something is read: its latest reads, over the time that they took."""

import numpy as np

from knowledge.learning.state import Floats, Records

# Older reads fade, so that a rate follows demand.
READS_REMEMBERED = 200
# A fact is taken to be read as often as any other with the weight of so many reads.
LIKE_THE_REST = 2.0


def note_reads(tallies: Records, counts: Floats | float, now: float) -> None:
    """For facts' states, and for the pace that they share."""
    reads = tallies["reads"] + counts
    kept = READS_REMEMBERED / np.maximum(reads, READS_REMEMBERED)
    tallies["reads"] = reads * kept
    tallies["reads_from"] = now - (now - tallies["reads_from"]) * kept


def demand(states: Records, usual_rate: float, now: float) -> Floats:
    """As a multiple of the average fact's. Never zero, since anything may be read next."""
    usual_reads = usual_rate * np.maximum(now - states["reads_from"], 0)
    share: Floats = (states["reads"] + LIKE_THE_REST) / (usual_reads + LIKE_THE_REST)
    return share
