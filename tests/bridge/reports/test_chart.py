"""The chart's layout, measured on the figure itself."""

from itertools import combinations
from pathlib import Path

import pytest

from bridge.reports.chart import Chart, Panel, chart_of, draw
from bridge.reports.period import open_period
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.model import verdicts
from exporter.sources import gateway
from exporter.sources.limits import account
from tests.support.history import BusyLife, Past

pytestmark = pytest.mark.slow


def drawn(past, seconds):
    import matplotlib

    from bridge.reports.drawing import STYLE, figure_of

    with (
        open_period(past.settings, int(past.now - seconds), int(past.now), past.now) as period,
        matplotlib.rc_context(STYLE),
    ):
        figure = figure_of(chart_of(period, past.settings.timezone))
        figure.draw_without_rendering()
    return figure


def labels_of(figure):
    texts = list(figure.texts)
    for axes in figure.axes:
        texts += axes.get_legend().get_texts() if axes.get_legend() else ()
        texts += (each for each in axes.get_children() if hasattr(each, "get_text"))
        for axis in (axes.xaxis, axes.yaxis):
            low, high = axis.get_view_interval()
            texts += (tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high)
    return [(each.get_text(), each.get_window_extent()) for each in texts if each.get_visible() and each.get_text()]


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    with Past(tmp_path_factory.mktemp("month"), timezone="Europe/Berlin", period="1h") as past:
        past.set(verdicts.HEALTH, 1, profile="work", status="healthy")
        past.set(account.USED, 0.9, provider="A provider with a very long name", window="Five hours")
        busy = BusyLife(past)

        def life():
            busy()
            past.set(gateway.MEMORY, 12e9, profile="work")

        past.watch(27 * DAY, life)
        past.away(DAY)
        past.watch(2 * DAY, life)
    return past


@pytest.mark.parametrize("seconds", [2 * MINUTE, HOUR, DAY, 3 * DAY, 7 * DAY, 30 * DAY, 365 * DAY])
def test_no_label_overlaps_another_or_leaves_the_picture(month, seconds):
    figure = drawn(month, seconds)
    labels = labels_of(figure)
    assert {"Health", "Gateway memory", " work"} <= {text for text, _ in labels}
    assert [(one, other) for (one, box), (other, beside) in combinations(labels, 2) if box.overlaps(beside)] == []
    assert [text for text, box in labels if figure.bbox.count_contains(box.corners()) < 4] == []


def test_looks_that_are_too_far_apart_are_hatched_and_not_painted_healthy(tmp_path):
    with Past(tmp_path) as past:
        for _ in range(288):
            past.clock.advance(5 * MINUTE)
            past.look()
    widths = {
        bars.get_hatch(): sum(path.get_extents().width for path in bars.get_paths())
        for bars in drawn(past, DAY).axes[0].collections
    }
    assert widths == {"////": pytest.approx(1), None: 0}


def test_chinese_japanese_and_korean_names_are_drawn_with_a_font_of_the_machine(tmp_path):
    if not Path("/usr/share/fonts/truetype/wqy").is_dir():
        pytest.skip("fonts-wqy-microhei is not installed; `make test` says how to get it")

    def picture(name):
        lines = {name: [(0, 0.2), (DAY, 0.6)]}
        return draw(Chart(0, DAY, "UTC", [(0, DAY, "healthy")], {}, [Panel("Quota used", "{x:.0%}", lines)]))

    # A missing character is a box that tells only its script, so two names of one script would look the same.
    names = ("通义 かな 한국", "智谱 かな 한국", "通义 もじ 한국", "通义 かな 모델")
    assert len({picture(name) for name in names}) == len(names)
