"""The kinds of panel. Queries are given by legend: `{"{{profile}}": query}`."""

from collections.abc import Mapping
from string import ascii_uppercase
from typing import TypeVar

from grafana_foundation_sdk.builders import bargauge, prometheus, stat, statetimeline, table, timeseries
from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from grafana.looks import NUMBER, Look

DATASOURCE = common.DataSourceRef("prometheus", "${datasource}")

Queries = Mapping[str, str]
_Builder = TypeVar("_Builder", stat.Panel, bargauge.Panel, timeseries.Panel, statetimeline.Panel, table.Panel)


def figure(title: str, about: str, queries: Queries, look: Look = NUMBER) -> model.Panel:
    """The present value. A range query would go on showing a dead target's last one."""
    named = any("{{" in legend for legend in queries) or len(queries) > 1
    text = common.BigValueTextMode.VALUE_AND_NAME if named else common.BigValueTextMode.VALUE
    builder = _stat(common.BigValueColorMode.VALUE, text)
    return finish(builder, title, about, targets(queries, now=True), look)


def words(title: str, about: str, queries: Queries) -> model.Panel:
    """Only the legends, for metrics whose news is in their labels."""
    builder = _stat(common.BigValueColorMode.NONE, common.BigValueTextMode.NAME)
    return finish(builder, title, about, targets(queries, now=True), NUMBER)


def bars(title: str, about: str, queries: Queries, look: Look = NUMBER) -> model.Panel:
    builder = (
        bargauge.Panel()
        .height(8)
        .reduce_options(_last())
        .orientation(common.VizOrientation.HORIZONTAL)
        .display_mode(common.BarGaugeDisplayMode.BASIC)
        .legend(_legend(shown=False))
        .min(0)
    )
    panel = finish(builder, title, about, targets(queries, now=True), look)
    if not look.is_coloured:
        _colour(panel, model.FieldColorModeId.PALETTE_CLASSIC)
    return panel


def graph(title: str, about: str, queries: Queries, look: Look = NUMBER, *, stacked: bool = False) -> model.Panel:
    lines = common.GraphThresholdsStyleMode.DASHED if look.steps else common.GraphThresholdsStyleMode.OFF
    stacking = common.StackingMode.NORMAL if stacked else common.StackingMode.NONE
    builder = (
        timeseries.Panel()
        .height(8)
        .legend(_legend(shown=True))
        .tooltip(_tooltip(common.TooltipDisplayMode.MULTI))
        .span_nulls(False)
        .fill_opacity(40 if stacked else 8)
        .stacking(options.StackingConfig().mode(stacking))
        .thresholds_style(options.GraphThresholdsStyleConfig().mode(lines))
        .min(0)
    )
    for legend, colour in look.series.items():
        fixed = model.FieldColor(model.FieldColorModeId.FIXED, colour)
        builder.override_by_name(legend, [model.DynamicConfigValue("color", fixed)])
    panel = finish(builder, title, about, targets(queries, now=False), look)
    return _colour(panel, model.FieldColorModeId.PALETTE_CLASSIC)


def timeline(title: str, about: str, queries: Queries, look: Look, *, height: int = 8) -> model.Panel:
    builder = (
        statetimeline.Panel()
        .height(height)
        .legend(_legend(shown=False))
        .tooltip(_tooltip(common.TooltipDisplayMode.SINGLE))
        .merge_values(True)
        .fill_opacity(80)
    )
    panel = finish(builder, title, about, targets(queries, now=False), look)
    # Coloured by thresholds, a timeline names their ranges instead of the mapped words.
    return _colour(panel, model.FieldColorModeId.PALETTE_CLASSIC)


def targets(queries: Queries, *, now: bool, as_table: bool = False) -> list[prometheus.Dataquery]:
    found = []
    for letter, (legend, expression) in zip(ascii_uppercase, queries.items(), strict=False):
        target = prometheus.Dataquery().ref_id(letter).datasource(DATASOURCE).expr(expression)
        target = target.format(PromQueryFormat.TABLE) if as_table else target.legend_format(legend)
        found.append(target.instant() if now else target.range())
    return found


def finish(builder: _Builder, title: str, about: str, queries: list[prometheus.Dataquery], look: Look) -> model.Panel:
    builder.title(title).description(about).datasource(DATASOURCE).targets([*queries])
    builder.unit(look.unit).no_value(look.empty).mappings(look.mappings())
    panel = builder.build()
    assert panel.field_config
    defaults = panel.field_config.defaults
    defaults.thresholds, defaults.decimals, defaults.max_val = look.thresholds(), look.decimals, look.full
    return _colour(panel, model.FieldColorModeId.THRESHOLDS)


def _colour(panel: model.Panel, mode: model.FieldColorModeId) -> model.Panel:
    assert panel.field_config
    panel.field_config.defaults.color = model.FieldColor(mode)
    return panel


def _stat(colour: common.BigValueColorMode, text: common.BigValueTextMode) -> stat.Panel:
    return (
        stat.Panel()
        .height(4)
        .reduce_options(_last())
        .graph_mode(common.BigValueGraphMode.NONE)
        .color_mode(colour)
        .text_mode(text)
        .orientation(common.VizOrientation.AUTO)
    )


def _last() -> options.ReduceDataOptions:
    return options.ReduceDataOptions().calcs(["last"])


def _legend(*, shown: bool) -> options.VizLegendOptions:
    legend = options.VizLegendOptions().show_legend(shown)
    return legend.display_mode(common.LegendDisplayMode.LIST).placement(common.LegendPlacement.BOTTOM)


def _tooltip(mode: common.TooltipDisplayMode) -> options.VizTooltipOptions:
    return options.VizTooltipOptions().mode(mode).sort(common.SortOrder.DESCENDING)
