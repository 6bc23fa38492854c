"""Wrong answers against budget, as an SVG file that stands alone."""

import math
from collections.abc import Iterator
from html import escape

from checkers.replay.harness import OURS, Score

BUDGET_FACTORS = (1 / 3, 1 / 2, 1, 2, 3)

_WIDTH, _HEIGHT = 720, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 690, 100, 340
_LEGEND_Y, _LEGEND_PITCH = 74, 130
# A page's theme may differ from the system's, so the chart brings its own background.
_STYLE = """
    svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --grid: #d1d9e0; --ours: #0969da }
    @media (prefers-color-scheme: dark) {
        svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --grid: #30363d; --ours: #58a6ff }
    }
    rect { fill: var(--paper, #fff) }
    text { font: 13px system-ui, sans-serif; fill: var(--faint, #59636e) }
    .title { font-size: 16px; font-weight: 600; fill: var(--ink, #1f2328) }
    path { fill: none; stroke: var(--faint, #59636e); stroke-width: 1.5 }
    .grid { stroke: var(--grid, #d1d9e0); stroke-width: 1 }
    .kind_ttl { stroke-dasharray: 8 5 }
    .on_read { stroke-dasharray: 1 5; stroke-width: 2.5; stroke-linecap: round }
    .stilltrue { stroke: var(--ours, #0969da); stroke-width: 3 }
    circle { fill: var(--ours, #0969da) }
"""


def chart(name: str, note: str, scores: dict[float, dict[str, Score]]) -> str:
    """`scores` is by checks a day."""
    title = escape(f"Wrong answers on {name}")
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
            f'width="{_WIDTH}" height="{_HEIGHT}" role="img">',
            f"<title>{title}, against checks a day</title><style>{_STYLE}</style>",
            f'<rect width="{_WIDTH}" height="{_HEIGHT}" rx="8"/>',
            f'<text class="title" x="20" y="30">{title}</text>',
            _text(20, 50, note),
            _text((_LEFT + _RIGHT) / 2, _BOTTOM + 44, "Checks a day", "middle"),
            *_plot(scores),
            "</svg>\n",
        ]
    )


def _plot(scores: dict[float, dict[str, Score]]) -> Iterator[str]:
    budgets = sorted(scores)
    ticks = _ticks(max(score.wrong for each in scores.values() for score in each.values()))

    def x(budget: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * budget / budgets[-1], 1)

    def y(wrong: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * wrong / ticks[-1], 1)

    for tick in ticks:
        yield f'<path class="grid" d="M{_LEFT} {y(tick)}H{_RIGHT}"/>'
        yield _text(_LEFT - 8, y(tick) + 4, f"{tick * 100:g}%", "end")
    for budget in budgets:
        yield _text(x(budget), _BOTTOM + 20, f"{float(f'{budget:.3g}'):,g}", "middle")
    for place, policy in enumerate(scores[budgets[0]]):
        points = " ".join(f"{x(each)},{y(scores[each][policy].wrong)}" for each in budgets)
        left = _LEFT + place * _LEGEND_PITCH
        yield f'<path class="{policy}" d="M{points} M{left} {_LEGEND_Y}h32"/>'
        yield _text(left + 40, _LEGEND_Y + 4, policy)
    for budget in budgets:
        yield f'<circle cx="{x(budget)}" cy="{y(scores[budget][OURS].wrong)}" r="4"/>'


def _ticks(highest: float) -> list[float]:
    """Round shares from zero, at most seven of them."""
    highest = highest or 0.01
    unit = 10.0 ** math.floor(math.log10(highest / 6))
    step = next(unit * each for each in (1, 2, 5, 10) if unit * each * 6 >= highest)
    return [step * each for each in range(math.ceil(highest / step) + 1)]


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(words)}</text>'
