import click

from bridge.cli.flags import bridge_flags
from bridge.demo.scenes import all_scenes
from bridge.demo.show import demo_snapshot
from bridge.screen.compose import compose
from bridge.text.render import as_html, as_text
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.console.commandline import current_settings
from exporter.console.settings import nearest


@click.command("demo")
@click.argument("name", required=False)
@bridge_flags
@click.option("--html", is_flag=True, help="Print it as Telegram gets it.")
def command(name: str | None, html: bool) -> None:
    """List the sample screens, or print the one called NAME."""
    settings, scenes = current_settings(), all_scenes()
    if name is None:
        click.echo("\n".join(scenes))
        return
    if name not in scenes:
        raise SetupError(f"there is no demo `{name}`; {nearest(name, scenes)}")
    screen = compose(demo_snapshot(name, Clock().now()), settings)
    click.echo(as_html(screen) if html else as_text(screen))
