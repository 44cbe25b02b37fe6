import asyncio
from functools import partial
from pathlib import Path

import click

from bridge.cli.commands.open import print_option, show_link
from bridge.cli.commands.report import chart_option, save_chart
from bridge.cli.flags import bridge_flags
from bridge.demo.past import REPORT, demo_report, serve_demo
from bridge.demo.scenes import all_scenes
from bridge.demo.show import demo_snapshot
from bridge.screen.compose import compose
from bridge.settings import current_settings
from bridge.text.render import as_html, as_text
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.settings.parsing import nearest


@click.command("demo")
@click.argument("name", required=False)
@bridge_flags
@click.option("--html", is_flag=True, help="Print it as Telegram gets it.")
@chart_option
@click.option("--serve", is_flag=True, help="Show the page on a made-up month, until Ctrl-C.")
@print_option
def command(name: str | None, html: bool, chart: Path | None, serve: bool, only_print: bool) -> None:
    """List the samples, or print the one called NAME: a screen, or the `report` of a made-up week."""
    settings, names, now = current_settings(), [*all_scenes(), REPORT], Clock().now()
    if serve:
        if name or html or chart:
            raise SetupError("`demo --serve` takes no name, --html or --chart")
        asyncio.run(serve_demo(settings.timezone, partial(show_link, only_print=only_print)))
        return
    if name is not None and name not in names:
        raise SetupError(f"there is no demo `{name}`; {nearest(name, names)}")
    if chart and name != REPORT:
        raise SetupError(f"only `demo {REPORT}` has a chart")
    if name is None:
        click.echo("\n".join(names))
        return
    if name == REPORT:
        document = demo_report(now, settings.timezone, chart=bool(chart))
    else:
        document = compose(demo_snapshot(name, now), settings)
    click.echo(as_html(document) if html else as_text(document))
    save_chart(document, chart)
