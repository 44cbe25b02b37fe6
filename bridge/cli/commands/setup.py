from pathlib import Path
from typing import Any

import click

from bridge.channels.credentials import read_url
from bridge.setup.channels import CHANNELS
from bridge.setup.guide import set_up
from bridge.setup.questions import Questions
from exporter.base.errors import SetupError
from exporter.base.logs import start_logging
from exporter.console.settings import default_file


@click.command("setup")
@click.option("--config", metavar="FILE", help="The settings file to write [default: the usual one].")
@click.option("--home", metavar="DIR", help="The Hermes home [default: HERMES_HOME, ~/.hermes].")
@click.option("--channel", type=click.Choice(CHANNELS), help="Where alerts go [default: telegram].")
@click.option("--channel-url-file", metavar="FILE", help="File with a Discord webhook's URL, or an Apprise URL.")
@click.option("--own-bot/--use-hermes-bot", default=None, help="Post as a bot of its own, or as the agent's.")
@click.option("--token-file", metavar="FILE", help="Its own bot's token; or set HERMES_BRIDGE_TELEGRAM_TOKEN.")
@click.option("--chat-id", metavar="ID", help="Post in this chat, and skip the pairing.")
@click.option("--thread-id", metavar="ID", help="Post in this topic of that chat.")
@click.option("--allowed-user", metavar="ID", help="Who may give commands, in a group.")
@click.option("--commands/--no-commands", default=None, help="Answer commands and show buttons.")
@click.option("--restart-action/--no-restart-action", default=None, help="Offer Restart and the other remedies.")
@click.option("--plugin/--no-plugin", default=None, help="Install the plugin in Hermes.")
@click.option("--daily-report", metavar="HH:MM|off", help="When to send the daily report.")
@click.option("--ntfy/--no-ntfy", default=None, help="Make an ntfy topic, as a fallback and a dead-man.")
@click.option("--ntfy-server", metavar="URL", help="The server for that topic [default: https://ntfy.sh].")
@click.option("--daily-budget", metavar="USD|off", help="The budget for a day.")
@click.option("--service/--no-service", default=None, help="Install and start the service.")
@click.option("--replace-service/--keep-service", default=None, help="What to do with a service file that differs.")
@click.option("--test-alert/--no-test-alert", default=None, help="End with a test alert [default: yes].")
@click.option("--yes", is_flag=True, help="Ask nothing: take the suggested answer wherever no flag gives one.")
def command(config: str | None, token_file: str | None, channel_url_file: str | None, yes: bool, **answers: Any) -> int:
    """Set everything up by answering a few questions. Run it again to change an answer."""
    start_logging("warning")
    given = {name.replace("_", "-"): value for name, value in answers.items()}
    given["channel-url"] = channel_url_file and read_url(Path(channel_url_file).expanduser(), "--channel-url-file")
    for flag, value, implied, opposite in (
        ("--token-file", token_file, "own-bot", "--use-hermes-bot"),
        ("--ntfy-server", given["ntfy-server"], "ntfy", "--no-ntfy"),
    ):
        if value and given[implied] is False:
            raise click.UsageError(f"{flag} and {opposite} exclude each other; leave one out.")
        if value:
            given[implied] = True
    if given["own-bot"] is not None or given["chat-id"]:
        if given["channel"] not in (None, "telegram"):
            raise click.UsageError(f"--channel {given['channel']} takes no bot or chat; leave one out.")
        given["channel"] = "telegram"
    elif channel_url_file:
        given["channel"] = given["channel"] or "apprise"
    file, token = (Path(name).expanduser() if name else None for name in (config, token_file))
    questions = Questions(given, file or default_file(), take_suggested=yes)
    try:
        questions.resume()
        worked = set_up(questions, file, token)
    except SetupError:
        questions.give_up()
        raise
    except (KeyboardInterrupt, click.Abort):
        questions.give_up()
        click.echo("\nStopped. Nothing is half written; run `hermes-bridge setup` again to go on.", err=True)
        raise click.Abort from None
    questions.finish()
    return int(not worked)
