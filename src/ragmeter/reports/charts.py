"""The geometry of a level over time. Positions are percentages of the plot, so it fits any page."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise

from sqlalchemy import Connection

from ragmeter.drift.records import Alarm
from ragmeter.drift.signals import WHOLE_APP, Signal
from ragmeter.reports.levels import Level, level_of
from ragmeter.store.evaluation_counts import Window, new_releases, signal_buckets

_ANSWERS_PER_POINT = 50
_FEWEST_POINTS, _MOST_POINTS = 12, 48
_RELEASES_MARKED = 8
_HOUR, _DAY = 3600, 86400
_TICK_SECONDS = (
    *(10, 30, 60, 120, 300, 600, 900, 1800),
    *(hours * _HOUR for hours in (1, 2, 3, 6, 12)),
    *(days * _DAY for days in (1, 2, 7, 14)),
)


@dataclass(frozen=True)
class Point:
    start: int
    end: int
    level: Level


@dataclass
class Chart:
    window: Window
    signal: Signal
    points: list[Point]
    baseline: float | None
    alarms: Sequence[Alarm]
    releases: list[tuple[str, float]]
    low: float = 0.0
    high: float = 1.0

    def x(self, time: float) -> float:
        share = (time - self.window.start) / (self.window.end - self.window.start)
        return round(100 * min(max(share, 0), 1), 2)

    def y(self, value: float) -> float:
        return round(100 * min(max((self.high - value) / (self.high - self.low), 0), 1), 2)

    def middle(self, point: Point) -> float:
        return self.x((point.start + point.end) / 2)

    def runs(self) -> list[list[Point]]:
        """The points, split where there was no answer: a line must not bridge a gap."""
        runs: list[list[Point]] = []
        for point in self.points:
            if not runs or runs[-1][-1].end != point.start:
                runs.append([])
            runs[-1].append(point)
        return runs

    def line(self, run: list[Point]) -> str:
        return self._path(self._stretched(run, [point.level.value for point in run]))

    def band(self, run: list[Point]) -> str:
        lows, highs = zip(*(point.level.interval() for point in run), strict=True)
        return self._path(self._stretched(run, highs) + self._stretched(run, lows)[::-1]) + "Z"

    def alarm_spans(self) -> list[tuple[float, float]]:
        """The left edge and width of each alarm that falls in the window."""
        edges = [
            (
                self.x(each.since.timestamp()),
                self.x(each.cleared.timestamp()) if each.cleared else 100,
            )
            for each in self.alarms
        ]
        return [(left, max(right - left, 0.3)) for left, right in edges if right > 0 and left < 100]

    def ticks(self, most: int) -> list[tuple[float, str]]:
        span = self.window.end - self.window.start
        longest = math.ceil(span / most / _DAY) * _DAY
        step = next((each for each in _TICK_SECONDS if span / each <= most), longest)
        times = range(-(-self.window.start // step) * step, self.window.end, step)
        return [(self.x(time), _tick_label(time, step)) for time in times if 3 < self.x(time) < 97]

    def _stretched(self, run: list[Point], values: Sequence[float]) -> list[tuple[float, float]]:
        inner = zip(map(self.middle, run), values, strict=True)
        return [(self.x(run[0].start), values[0]), *inner, (self.x(run[-1].end), values[-1])]

    def _path(self, corners: list[tuple[float, float]]) -> str:
        return "M" + "L".join(f"{x} {self.y(value)}" for x, value in corners)


def load_chart(
    connection: Connection,
    window: Window,
    signal: Signal,
    question_type: str,
    baseline: float | None,
    alarms: Sequence[Alarm],
) -> Chart:
    only = None if question_type == WHOLE_APP else question_type
    buckets = [row for row in signal_buckets(connection, window, signal, only) if row[1]]
    # Thin traffic gets fewer and wider points, so that the line shows more than noise.
    answers = sum(count for _, count, _, _ in buckets)
    wanted = min(max(answers / _ANSWERS_PER_POINT, _FEWEST_POINTS), _MOST_POINTS)
    releases = new_releases(connection, window, _RELEASES_MARKED)
    changes = [alarm.since.timestamp() for alarm in alarms] or [time for _, time in releases]
    edges = _edges(window, wanted, changes)
    merged: dict[int, list[list[float]]] = {}
    for start, *sums in buckets:
        merged.setdefault(bisect_right(edges, start), []).append(sums)
    points = [
        Point(edges[n - 1], edges[n], level_of(signal, *map(sum, zip(*parts, strict=True))))
        for n, parts in sorted(merged.items())
    ]
    return Chart(window, signal, points, baseline, alarms, releases)


def _edges(window: Window, points: float, changes: Sequence[float]) -> list[int]:
    """Where points begin and end. None straddles a change, which would blur when it came."""
    width = window.width
    step = math.ceil((window.end - window.start) / width / points)
    # Rounded down, so that a drop never seems to come before its cause.
    inside = [int(time // width) for time in changes if window.start < time < window.end]
    fixed = sorted({window.start // width, *inside, window.end // width})
    edges = [window.start]
    for first, last in pairwise(fixed):
        parts = max(round((last - first) / step), 1)
        edges += [(first + (last - first) * part // parts) * width for part in range(1, parts + 1)]
    return edges


def share_scale(charts: Iterable[Chart]) -> None:
    """Gives the charts one vertical scale, which starts from the best level that there can be."""
    charts = list(charts)
    levels = [point.level.value for chart in charts for point in chart.points]
    levels += [chart.baseline for chart in charts if chart.baseline is not None]
    for chart in charts:
        worst = max(map(chart.signal.level, levels), default=1)
        reach = min(math.ceil(worst * 5 + 0.1) / 5, 1)
        chart.low, chart.high = sorted((chart.signal.level(0), chart.signal.level(reach)))


def _tick_label(time: int, step: int) -> str:
    pattern = "%m-%d" if time % _DAY == 0 else "%H:%M" if step >= 60 else "%H:%M:%S"
    return datetime.fromtimestamp(time, UTC).strftime(pattern)
