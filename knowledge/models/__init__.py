"""The tables. Every time and duration in them is in microseconds: see `rules.times`."""

from knowledge.models.decisions import Operation, Proposal, Receipt, Snooze
from knowledge.models.events import Event, Turn
from knowledge.models.facts import Dependency, Fact, FormerDependency, Unsettled
from knowledge.models.log import Answer, Checkpoint, Observation, Version
from knowledge.models.policy import Checker, KindOverride, Source
from knowledge.models.search import Embedding, Posting
from knowledge.models.upkeep import Mark, Recheck, Use

__all__ = [
    "Answer",
    "Checker",
    "Checkpoint",
    "Dependency",
    "Embedding",
    "Event",
    "Fact",
    "FormerDependency",
    "KindOverride",
    "Mark",
    "Observation",
    "Operation",
    "Posting",
    "Proposal",
    "Receipt",
    "Recheck",
    "Snooze",
    "Source",
    "Turn",
    "Unsettled",
    "Use",
    "Version",
]
