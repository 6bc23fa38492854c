"""The tables. Every time and duration in them is in microseconds: see `rules.times`."""

from knowledge.models.census import Census, Headcount, Traffic
from knowledge.models.decisions import Operation, Proposal, Receipt, Snooze
from knowledge.models.events import Event, Turn
from knowledge.models.facts import Dependency, Fact, FormerDependency, Unsettled
from knowledge.models.learning import Demand, Estimate, Pool
from knowledge.models.log import Answer, Checkpoint, Observation, Version
from knowledge.models.policy import Checker, KindOverride, Source
from knowledge.models.search import Embedding, Posting
from knowledge.models.upkeep import Mark, Recheck, Use

__all__ = [
    "Answer",
    "Census",
    "Checker",
    "Checkpoint",
    "Demand",
    "Dependency",
    "Embedding",
    "Estimate",
    "Event",
    "Fact",
    "FormerDependency",
    "Headcount",
    "KindOverride",
    "Mark",
    "Observation",
    "Operation",
    "Pool",
    "Posting",
    "Proposal",
    "Receipt",
    "Recheck",
    "Snooze",
    "Source",
    "Traffic",
    "Turn",
    "Unsettled",
    "Use",
    "Version",
]
