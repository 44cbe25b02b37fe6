"""The program that draws a chart: JSON in, PNG out. It is laid out for a screen 4 inches wide."""

import math
import sys
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import tzinfo
from itertools import accumulate, cycle, pairwise
from typing import Any
from zoneinfo import ZoneInfo

import matplotlib
import msgspec
from dateutil.tz import tzlocal  # type: ignore[import-untyped]
from matplotlib import dates, font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from bridge.reports.chart import Chart, Panel
from exporter.base.clock import DAY
from exporter.screen import humanize

STYLE: Any = {
    "font.size": 10.5,
    "figure.constrained_layout.w_pad": 0.08,
    "figure.constrained_layout.h_pad": 0.06,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "hatch.color": "#9a9a9a",
    "hatch.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 9.5,
    "legend.borderpad": 0,
    "legend.columnspacing": 0.9,
    "legend.handletextpad": 0.4,
}
# Colour, height, and the least width in `_THINNEST`. The worse, the taller: the strip reads without its colours too.
_HEALTH = {
    "healthy": ("#56b4e9", 0.25, 0),
    "unknown": ("#8c8c8c", 0.45, 0.4),
    "warning": ("#e69f00", 0.7, 0.4),
    "critical": ("#a50f15", 1, 1),
}
_LINES = (("#0060a0", "-"), ("#d55e00", "--"), ("#222222", ":"), ("#b05c9c", "-."))
_MARKERS = {"Start": "^", "Change": "D", "You": "o"}
_UNSEEN: Any = {"facecolor": "white", "hatch": "////", "linewidth": 0}
_THINNEST = 1 / 200
"""Of the period: a short outage must still be seen, and a shorter gap is the writer's delay."""
_TIME_LABELS = 0.24
"""Their height, in inches."""


def figure_of(chart: Chart) -> Figure:
    zone = ZoneInfo(chart.zone) if chart.zone else tzlocal()
    heights = [0.5 + 0.22 * len(chart.marks), *(1.0 for _ in chart.panels)]
    legends = sum(len(panel.lines) for panel in chart.panels if any(panel.lines))
    figure = Figure(figsize=(4, 0.9 + sum(heights) + 0.35 * len(heights) + 0.2 * legends), layout="constrained")
    strip, *others = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    figure.suptitle(_title(chart, zone), fontsize=10.5)
    watched = [chart.start, *(time for span in chart.health for time in span[:2]), chart.end]
    thinnest = (chart.end - chart.start) * _THINNEST
    gaps = [gap for gap in zip(watched[::2], watched[1::2], strict=True) if gap[1] > gap[0]]
    unseen, unread = (_bars(each, thinnest) for each in (_merged(gaps), gaps))
    _strip(strip, chart, unseen, thinnest)
    for axes, panel in zip(others, chart.panels, strict=True):
        _panel(axes, panel, is_last=axes is others[-1])
        for bars, layer in ((unseen, 1.8), (unread, 2.2)):  # under the lines, and over them
            axes.broken_barh(bars, (0, 1), transform=axes.get_xaxis_transform(), zorder=layer, **_UNSEEN)
    _time_axis(strip, chart, zone)
    return figure


def _merged(gaps: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Short gaps with still shorter looks between them are one long one."""
    merged = list(gaps[:1])
    for before, (since, until) in pairwise(gaps):
        is_joined = since - before[1] < min(before[1] - before[0], until - since) / 10
        merged.append((merged.pop()[0] if is_joined else since, until))
    return merged


def _bars(gaps: Sequence[tuple[float, float]], thinnest: float) -> list[tuple[float, float]]:
    return [(since / DAY, (until - since) / DAY) for since, until in gaps if until - since > thinnest]


def _title(chart: Chart, zone: tzinfo) -> str:
    start, end = (humanize.local(time, zone) for time in (chart.start, chart.end))
    if chart.end - chart.start > 90 * DAY:
        return f"{start:%b} {start.day}, {start:%Y} to {end:%b} {end.day}, {end:%Y}"
    return f"{start:%b} {start.day} {start:%H:%M} to {end:%b} {end.day} {end:%H:%M %Z}"


def _strip(axes: Axes, chart: Chart, unseen: Sequence[tuple[float, float]], thinnest: float) -> None:
    axes.broken_barh(unseen, (0, 1), **_UNSEEN)
    keys = []
    for health, (colour, height, least) in _HEALTH.items():
        spans = [(since, max(until - since, least * thinnest)) for since, until, each in chart.health if each == health]
        if bars := [(min(since, chart.end - width) / DAY, width / DAY) for since, width in spans]:
            axes.broken_barh(bars, (0, height), facecolor=colour, linewidth=0)
            keys.append(Patch(facecolor=colour, label=health))
    keys += [Patch(label="unseen", **_UNSEEN)] if unseen else []
    rows = {row: -0.35 - 0.45 * index for index, row in enumerate(row for row in _MARKERS if row in chart.marks)}
    for row, level in rows.items():
        times = [time / DAY for time in chart.marks[row]]
        axes.plot(times, [level] * len(times), _MARKERS[row], color="#222222", markersize=5, clip_on=False)
    axes.set_yticks([0.5, *rows.values()], ["Health", *rows])
    axes.set_ylim(min(rows.values(), default=0.25) - 0.25, 1)
    axes.tick_params(left=False)
    axes.spines.left.set_visible(False)
    columns = 3 if len(keys) > 4 else 4
    axes.legend(handles=keys, ncols=columns, loc="lower right", bbox_to_anchor=(1, 1), handlelength=0.9)


def _panel(axes: Axes, panel: Panel, *, is_last: bool) -> None:
    for (label, points), (colour, dashes) in zip(panel.lines.items(), cycle(_LINES)):
        times, values = zip(*_broken_at_gaps(points), strict=True)
        axes.plot(
            [time / DAY for time in times],
            [value / panel.unit for value in values],
            linestyle=dashes,
            color=colour,
            linewidth=1.6,
            label=" " + _shortened(label or "default"),
        )
        # The last reading shows even if it is the only one.
        axes.plot(times[-1] / DAY, values[-1] / panel.unit, "o", color=colour, markersize=4, zorder=3, clip_on=False)
    peak = max(value for points in panel.lines.values() for _, value in points) / panel.unit
    axes.set_ylim(0, 1.08 * max(peak, panel.top or 0.04))
    axes.set_title(panel.title)
    axes.yaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(panel.tick)
    axes.grid(color="#e4e4e4")
    if any(panel.lines):
        below = axes.transAxes + ScaledTranslation(0, -_TIME_LABELS * is_last, axes.figure.dpi_scale_trans)
        axes.legend(loc="upper left", bbox_to_anchor=(0, 0), bbox_transform=below, handlelength=1.9, labelspacing=0.2)


def _shortened(label: str) -> str:
    """To the picture's width, of which a Chinese character takes twice as much."""
    widths = accumulate(1 + (unicodedata.east_asian_width(each) in "WF") for each in label)
    fitting = sum(width <= 29 for width in widths)
    return label[:fitting] + "…" * (fitting < len(label))


def _broken_at_gaps(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """No line is drawn over a stretch much longer than those beside it: nothing was read there."""
    gaps = [0, *(after[0] - before[0] for before, after in pairwise(points)), 0]
    broken = [points[0]]
    for index, point in enumerate(points[1:], 1):
        if gaps[index] > 3 * max(gaps[index - 1], gaps[index + 1], 60) and len(points) > 2:
            broken.append((point[0], math.nan))
        broken.append(point)
    return broken


def _time_axis(axes: Axes, chart: Chart, zone: tzinfo) -> None:
    """Times are in days since 1970, which is how matplotlib counts."""
    length = chart.end - chart.start
    locator: ticker.Locator = dates.AutoDateLocator(zone, minticks=2, maxticks=5)  # type: ignore[no-untyped-call]
    if 3 * DAY <= length <= 120 * DAY:
        locator = dates.DayLocator(interval=math.ceil(length / DAY / 4.5), tz=zone)  # type: ignore[no-untyped-call]

    def label(days: float, _: float) -> str:
        time = humanize.local(round(days * DAY), zone)
        if length > DAY and time.hour == time.minute == 0:
            return f"{time:%b} {time.day}"
        return f"{time:%H:%M:%S}" if length < 300 else f"{time:%H:%M}"

    axes.set_xlim(chart.start / DAY, chart.end / DAY)
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(label)


def fonts_for(text: str) -> list[str]:
    """Matplotlib's own, and then those of the machine that have the characters which it lacks, such as Chinese."""

    def lacking(font: FT2Font, characters: set[str]) -> set[str]:
        return {each for each in characters if not font.get_char_index(ord(each))}

    def plainest_first(file: str) -> tuple[bool, str]:
        return any(word in file.lower() for word in ("bold", "black", "light", "thin", "italic", "serif")), file

    families = ["DejaVu Sans"]
    missing = lacking(FT2Font(font_manager.findfont(families[0])), set(text))
    # Not from Matplotlib's list, which it never brings up to date.
    for file in sorted(font_manager.findSystemFonts(), key=plainest_first) if missing else ():
        with suppress(RuntimeError, OSError):  # a font of pictures, or one that cannot be read
            if missing and (font := FT2Font(file)).scalable and (left := lacking(font, missing)) != missing:
                font_manager.fontManager.addfont(file)
                families, missing = [*families, font.family_name], left
    return families


def main() -> None:
    chart = msgspec.json.decode(sys.stdin.buffer.read(), type=Chart)
    matplotlib.rcdefaults()  # whatever the user's own matplotlibrc says
    fonts = fonts_for("".join(label for panel in chart.panels for label in panel.lines))
    with matplotlib.rc_context(STYLE | {"font.family": fonts}):
        figure_of(chart).savefig(sys.stdout.buffer, format="png", dpi=270)


if __name__ == "__main__":
    main()
