"""Tables: one query gives the rows and their labels, and one more gives each column of values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.builders import table as sdk
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.table import Options

from grafana.looks import NUMBER, Look
from grafana.panels import finish, targets


@dataclass(frozen=True)
class Column:
    title: str
    query: str
    look: Look = NUMBER
    blank: str = "no data"
    """What stands for a missing value; a dash where that is normal."""


def table(
    title: str,
    about: str,
    rows: str,
    labels: Mapping[str, str],
    columns: Sequence[Column] = (),
    *,
    key: Sequence[str] = (),
    sort: str = "",
    link: str = "",
    empty: str = NUMBER.empty,
) -> model.Panel:
    """`labels` gives each label's heading; `key` names those that the columns share with the rows.

    `sort` is a heading, with a leading `-` for descending. `link` is where the first column leads.
    """
    shared = ", ".join(key)
    queries = {"": f"group by ({', '.join(labels)}) ({rows})"}
    queries |= {column.title: f"max by ({shared}) ({column.query}) and on ({shared}) ({rows})" for column in columns}
    headings = dict(labels) | {f"Value #{ascii_uppercase[n]}": column.title for n, column in enumerate(columns, 1)}
    builder = sdk.Panel().height(8).filterable(True)
    builder.with_transformation(model.DataTransformerConfig("merge", options={}))
    builder.with_transformation(_arranged(headings))
    if sort:
        builder.sort_by([options.TableSortByFieldState().display_name(sort.lstrip("-")).desc(sort[0] == "-")])
    for heading in labels.values():
        builder.override_by_name(heading, _properties(unit="string", noValue="-"))
    for column in columns:
        builder.override_by_name(column.title, _drawn(column))
    if link:
        builder.override_by_name(next(iter(labels.values())), _properties(links=[{"title": "Open", "url": link}]))
    panel = finish(builder, title, about, targets(queries, now=True, as_table=True), Look(empty=empty))
    if isinstance(panel.options, Options):
        panel.options.footer = None  # the SDK's default, which Grafana's schema no longer has
    return panel


def _arranged(headings: Mapping[str, str]) -> model.DataTransformerConfig:
    # The first query's own value is called `Value` when it is the only one.
    hidden = dict.fromkeys(("Time", "Value", "Value #A"), True)
    order = {name: position for position, name in enumerate(headings)}
    return model.DataTransformerConfig(
        "organize", options={"excludeByName": hidden, "indexByName": order, "renameByName": headings}
    )


def _drawn(column: Column) -> list[model.DynamicConfigValue]:
    look = column.look
    values: dict[str, object] = {"unit": look.unit, "noValue": column.blank}
    if look.decimals is not None:
        values["decimals"] = look.decimals
    if look.is_coloured:
        values |= {"thresholds": look.thresholds(), "mappings": look.mappings()}
        values["custom.cellOptions"] = {"type": "color-text"}
    return _properties(**values)


def _properties(**values: object) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(name, value) for name, value in values.items()]
