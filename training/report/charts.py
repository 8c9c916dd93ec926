"""Line charts, as inline SVG."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from training.report.markup import Markup, tag

_WIDTH, _HEIGHT = 480, 260
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 464, 12, 218
_MOST_TICKS = 6


class _Axis(NamedTuple):
    ticks: Sequence[float]
    start: float  # where the first and the last tick are drawn
    end: float

    def at(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


def ticks(high: float, *, whole: bool = False) -> list[float]:
    """Round numbers, evenly spaced, from 0 to at least `high`."""
    rough = max(high / _MOST_TICKS, 1 if whole else 1e-6)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [step * n for n in range(max(math.ceil(high / step), 1) + 1)]


def line_chart(
    title: str,
    x_name: str,
    xs: Sequence[int],
    lines: Mapping[str, Sequence[float]],
    marked: int | None = None,
) -> Markup:
    """Lines of values from 0 up. `marked` is an x to draw a dashed rule at."""
    x = _Axis(ticks(max(xs), whole=True), _LEFT, _RIGHT)
    y = _Axis(ticks(max(map(max, lines.values()))), _BOTTOM, _TOP)
    parts = _frame(x, y, x_name)
    if marked is not None:
        at = x.at(marked)
        parts.append(tag("line", x1=at, x2=at, y1=_TOP, y2=_BOTTOM, class_="marked"))
    for number, (name, values) in enumerate(lines.items()):
        pairs = list(zip(xs, values, strict=True))
        path = tag("polyline", points=" ".join(f"{x.at(a)},{y.at(b)}" for a, b in pairs))
        dots = (
            tag(
                "circle",
                tag("title", f"{name}, {x_name} {a}: {b:.4f}"),
                cx=x.at(a),
                cy=y.at(b),
                r=2,
            )
            for a, b in pairs
        )
        parts.append(tag("g", path, *dots, class_=f"series{number}"))
    legend = [tag("span", name, class_=f"series{n}") for n, name in enumerate(lines)]
    return tag(
        "figure",
        tag("figcaption", title),
        tag("svg", *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title),
        tag("p", *(legend if len(legend) > 1 else ()), class_="legend"),
    )


def _frame(x: _Axis, y: _Axis, x_name: str) -> list[Markup]:
    parts = [tag("text", x_name, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 6, text_anchor="middle")]
    for tick in x.ticks:
        parts.append(tag("text", f"{tick:g}", x=x.at(tick), y=_BOTTOM + 18, text_anchor="middle"))
    for tick in y.ticks:
        at = y.at(tick)
        parts.append(tag("line", x1=_LEFT, x2=_RIGHT, y1=at, y2=at, class_="grid"))
        parts.append(tag("text", f"{tick:g}", x=_LEFT - 8, y=at + 4, text_anchor="end"))
    return parts
