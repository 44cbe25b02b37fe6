"""The table of open issues, for one installation or a fleet."""

from grafana_foundation_sdk.models.dashboard import Panel

from exporter.model import verdicts
from grafana.looks import SEVERITY, WHEN
from grafana.query import Select, instant
from grafana.tables import Column, table


def severities(select: Select) -> str:
    ranked = (f"{select(verdicts.ISSUE, severity=word)} * {rank}" for rank, word in enumerate(SEVERITY.words))
    return " or ".join(ranked)


def issue_table(select: Select, place: dict[str, str], link: str = "") -> Panel:
    """`place` gives the labels, with their headings, that say where an issue is."""
    return table(
        "Open issues",
        "What needs attention, worst first. Empty means healthy only if the status says so. "
        "Last seen is filled in for an issue whose source can no longer be read.",
        select(verdicts.ISSUE_INFO),
        place | {"kind": "Kind", "name": "Name", "reason": "Reason", "subject": "Subject"},
        [
            Column("Severity", severities(select), SEVERITY),
            Column("Since", instant(select(verdicts.ISSUE_START)), WHEN),
            Column("Last seen", instant(select(verdicts.ISSUE_LAST_SEEN)), WHEN, blank="-"),
        ],
        key=(*place, "kind", "subject"),
        sort="-Severity",
        link=link,
        empty=SEVERITY.empty,
    )
