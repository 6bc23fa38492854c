"""A replay's scores, for people and for programs."""

import json

from checkers.replay.harness import OURS, Score, Setting, best_baseline
from checkers.replay.trace import Trace
from knowledge.rules.times import span_in_words

_MEANINGS = {
    "one_ttl": "oldest first",
    "kind_ttl": "a frequency for each kind, set in hindsight",
    "on_read": "oldest first among those read",
    OURS: "learned from its own checks",
}


def as_json(scores: dict[str, Score]) -> str:
    checks = {name: score.checks for name, score in scores.items()}
    wrong = {name: score.wrong for name, score in scores.items()}
    return json.dumps({"checks": checks, "wrong": wrong})


def as_table(trace: Trace, setting: Setting, scores: dict[str, Score]) -> str:
    return "\n".join(
        [
            f"{len(trace.kinds):,} facts, {trace.changes:,} changes, {span_in_words(trace.span)}.",
            f"{setting.checks_per_day:,g} checks a day; simulated {setting.demand} reads, "
            f"seed {setting.seed}.",
            "",
            f"{'POLICY':<10}{'CHECKS':>12}{'WRONG':>9}",
            *(
                f"{name:<10}{score.checks:>12,}{score.wrong:>9.2%}   {_MEANINGS[name]}"
                for name, score in scores.items()
            ),
            "",
            _verdict(scores),
        ]
    )


def _verdict(scores: dict[str, Score]) -> str:
    best = best_baseline(scores)
    if not scores[best].wrong:
        return f"{best} gave no wrong answers, so there is nothing to improve on."
    share = scores[OURS].wrong / scores[best].wrong
    return f"{OURS} gave {share:.2f} times the wrong answers of the best baseline, {best}."
