"""LangGraph's filters on values, and its conditions on namespaces."""

import operator
from typing import Any

from langgraph.store.base import MatchCondition

from stilltrue_client.langgraph.items import Namespace

_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def passes(value: dict[str, Any], filters: dict[str, Any]) -> bool:
    return all(_matches(value.get(name), wanted) for name, wanted in filters.items())


def meets(namespace: Namespace, condition: MatchCondition) -> bool:
    size = len(condition.path)
    if len(namespace) < size:
        return False
    end = (
        namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    )
    return all(wanted in ("*", part) for part, wanted in zip(end, condition.path, strict=True))


def _matches(found: Any, wanted: Any) -> bool:
    match wanted:
        case dict() if any(name.startswith("$") for name in wanted):
            return all(_compares(found, name, operand) for name, operand in wanted.items())
        case dict():
            return isinstance(found, dict) and passes(found, wanted)
        case list() | tuple():
            alike = isinstance(found, list) and len(found) == len(wanted)
            return alike and all(map(_matches, found, wanted, strict=True))
    return bool(found == wanted)


def _compares(found: Any, name: str, operand: Any) -> bool:
    if name in _EQUALITIES:
        return bool(_EQUALITIES[name](found, operand))
    if name not in _ORDERINGS:
        raise ValueError(f"There is no operator {name}. Use {', '.join(_EQUALITIES | _ORDERINGS)}.")
    try:
        return bool(_ORDERINGS[name](float(found), float(operand)))
    except TypeError, ValueError:
        # Text, such as ISO dates, has an order too. A missing field has none.
        both_text = isinstance(found, str) and isinstance(operand, str)
        return both_text and bool(_ORDERINGS[name](found, operand))
