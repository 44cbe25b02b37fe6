"""The report and the history for scripts. The field names are public."""

from bridge.history.records import Event, Incident
from bridge.reports.period import Period
from bridge.reports.status import iso_time, issue_fields


def history_json(incidents: list[Incident], events: list[Event]) -> dict[str, object]:
    return {
        "incidents": list(map(_incident_json, incidents)),
        "events": [event._asdict() | {"at": iso_time(event.at)} for event in events],
    }


def report_json(period: Period) -> dict[str, object]:
    def whole(count: float | None) -> int | None:
        return None if count is None else round(count)

    spend = period.spend if period.spend and period.spend.usd is not None else None
    return {
        "from": iso_time(period.start),
        "to": iso_time(period.end),
        "gateway": {
            "up_seconds": period.up_seconds,
            "down_seconds": period.down_seconds,
            "unseen_seconds": period.unseen_seconds,
        },
        "cost_usd": spend and round(spend.usd or 0, 9),
        "cost_from": spend and iso_time(spend.readings[0]),
        "cost_to": spend and iso_time(spend.readings[1]),
        "cost_is_partial": spend and spend.is_partial,
        "tokens": whole(period.tokens),
        "calls": whole(period.calls),
        "cron": {"runs": whole(period.cron_runs), "failed": whole(period.cron_failures)},
        "incidents": list(map(_incident_json, period.incidents)),
    }


def _incident_json(incident: Incident) -> dict[str, object]:
    return issue_fields(incident.issue) | {
        "began_at": iso_time(incident.began_at),
        "ended_at": iso_time(incident.ended_at) if incident.ended_at else None,
    }
