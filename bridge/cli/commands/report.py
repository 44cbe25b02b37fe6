import json
from pathlib import Path

import click

from bridge.cli.commands.history import checked_file, format_option, seconds_of
from bridge.cli.flags import bridge_flags
from bridge.reports.documents import make_report
from bridge.settings import current_settings
from bridge.text.render import as_text
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.screen.document import Document

chart_option = click.option(
    "--chart", type=click.Path(dir_okay=False, path_type=Path), help="Also write the report's chart to this PNG file."
)


@click.command("report")
@bridge_flags
@click.option("--since", metavar="TIME", default="24h", show_default=True, help="How far back, such as 8h or 7d.")
@format_option
@chart_option
@click.option("--send", is_flag=True, help="Also send it silently, with its chart. Exit 1 if that fails.")
def command(since: str, form: str, chart: Path | None, send: bool) -> int:
    """Sum up a period: uptime, incidents, jobs, spend and what is coming."""
    seconds, settings, clock = seconds_of(since), current_settings(), Clock()
    checked_file(settings)
    now = clock.now()
    report = make_report(settings, int(now) - seconds, int(now), now, chart=bool(chart or send))
    click.echo(json.dumps(report.figures) if form == "json" else as_text(report.document))
    save_chart(report.document, chart)
    if chart and report.no_chart and form == "json":
        click.echo(f"No chart: {report.no_chart}.", err=True)
    if not send:
        return 0
    from bridge.channels.registry import borrow_channels, send_to_each
    from bridge.daemon.reporter import taking_reports

    channels = taking_reports(borrow_channels(settings, clock))
    if not channels:
        raise SetupError("no channel takes reports; set `when: always` for one in `bridge.channels`")
    return int(not send_to_each(channels, lambda _: (report.document, False), lambda _: None))


def save_chart(report: Document, file: Path | None) -> None:
    try:
        if file and report.picture:
            file.expanduser().write_bytes(report.picture)
    except OSError as error:
        raise SetupError(
            f"the chart cannot be written to {file} ({error.strerror}); give --chart another file"
        ) from None
