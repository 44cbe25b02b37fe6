"""Where alerts go, besides Telegram: a Discord webhook, an ntfy topic, or any service of Apprise's."""

import asyncio
import os
import re
import secrets
import tempfile
from contextlib import suppress
from urllib.parse import urlsplit

import click

from bridge.channels.apprise import RESERVED_NAMES, ChannelSettings
from bridge.channels.credentials import find_hermes_bot
from bridge.channels.discord.settings import DiscordSettings
from bridge.channels.interface import Failed
from bridge.channels.ntfy import DEAD_MAN_KEY, PUBLIC_HOST, find_dead_man_topic, parse_topic
from bridge.channels.registry import all_services
from bridge.channels.telegram.account import names_a_bot
from bridge.settings import Settings, settings_from
from bridge.setup.questions import Questions
from exporter.base.errors import SetupError
from exporter.base.logs import keep_secret
from exporter.sdk.checkup import Level
from exporter.service.draft import Draft
from exporter.settings import values

CHANNELS = ("telegram", "discord", "ntfy", "apprise")
WEBHOOK_KEY = "bridge.discord.webhook_url_file"
_CHOICES = (
    "telegram  a pinned status, alerts, and commands from your phone\n"
    "discord   the status and alerts, through a webhook\n"
    "ntfy      alerts in a free app, with no account\n"
    "apprise   alerts by Slack, e-mail, Matrix, Signal or any other Apprise URL"
)
_WHERE_TO_GET_IT = {
    "discord": "In the Discord channel's settings, open Integrations, make a webhook and copy its URL.",
    "apprise": "https://appriseit.com/services/ shows how to write the URL for each service.",
}


def choose_channel(questions: Questions, settings: Settings) -> str:
    return questions.ask("channel", _CHOICES, "Where should alerts go?", values.choice(*CHANNELS), _likely(settings))


def _likely(settings: Settings) -> str:
    """What is set up, else where the owner talks to the agent."""
    bridge = settings.bridge
    if names_a_bot(settings, os.environ):
        return "telegram"
    if bridge.of(DiscordSettings).webhook_url_file:
        return "discord"
    if main := next((each for each in bridge.listed(ChannelSettings) if each.when == "always"), None):
        return "ntfy" if main.name == "ntfy" else "apprise"
    with suppress(SetupError):
        if not (hermes := find_hermes_bot(settings, os.environ)).token() and hermes.dotenv("DISCORD_BOT_TOKEN"):
            return "discord"
    return "telegram"


def ask_for_url(questions: Questions, draft: Draft, settings: Settings, channel: str) -> None:
    has_one = draft.get(WEBHOOK_KEY if channel == "discord" else "bridge.channels")
    reason = (
        f"{_WHERE_TO_GET_IT[channel]}\nPaste it here; it is not shown.{' Enter keeps the last.' if has_one else ''}"
    )

    def take(typed: str) -> None:
        keep_secret(url := typed.strip("<>\"'"))
        if re.match(r"https?://\S+/webhooks/", url) or (url and channel == "discord"):
            _try_out(url, "Discord")
            draft.set(WEBHOOK_KEY, draft.keep_secret("discord.url", url))
        elif url or not has_one:
            _try_out(url, "Channels")
            scheme = re.sub(r"[^a-z0-9]", "", url.partition(":")[0].lower())[:32]
            name = "ntfy" if parse_topic(url) else "alerts" if scheme in RESERVED_NAMES else scheme
            _set_channel(draft, settings, name, draft.keep_secret(f"{name}.url", url))

    questions.ask("channel-url", reason, "URL", take, "" if has_one else None)


def _try_out(url: str, service: str) -> None:
    """As `doctor` would, so that nothing is sent."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        print(url, file=file, flush=True)
        discord, channel = {"webhook_url_file": file.name}, {"name": "new", "url_file": file.name}
        settings = settings_from({"bridge": {"discord": discord, "channels": [channel]}})
        try:
            [checkup] = next(each for each in all_services() if each.name == service).check(settings)
            problem = checkup.text if checkup.level is Level.FAILED else None
        except SetupError as error:
            problem = str(error)
    if problem:  # the setting that it names is not the owner's yet
        raise SetupError(re.sub(r"^(the channel `new`: its )?`[\w.]+`", "the answer", problem))


def _set_channel(draft: Draft, settings: Settings, name: str, file: str) -> None:
    for index, listed in enumerate(settings.bridge.listed(ChannelSettings)):
        if listed.name == name:
            if str(listed.url_file) == file and listed.when == "always":
                return
            draft.drop("bridge.channels", index)
    draft.append("bridge.channels", {"name": name, "url_file": file})


def offer_ntfy(questions: Questions, draft: Draft, settings: Settings, *, is_main: bool) -> str | None:
    """The topic to subscribe to, unless the owner has been told it."""
    bridge, listed = settings.bridge, settings.bridge.listed(ChannelSettings)
    main = next((each.url_file for each in listed if each.name == "ntfy" and each.when == "always"), None)
    if bridge.dead_man.ntfy_url_file and (main or not is_main):
        click.echo(f"✓ The ntfy topic stays the one in {bridge.dead_man.ntfy_url_file}.")
        return topic.url if questions.resumed and (topic := find_dead_man_topic(settings)) else None
    reason = (
        "If this machine dies, so does the monitor, and it cannot tell you. The free ntfy app can.\n"
        "The ntfy server learns this machine's name and IP address, and any alert that goes through it."
    )
    # Only a person, or a flag, may bring in a third party.
    suggested = not bridge.heartbeat_url and (is_main or not questions.take_suggested)
    wants_dead_man = not bridge.dead_man.ntfy_url_file and questions.confirm(
        "ntfy", reason, "Use ntfy to hear of a dead machine?", suggested=suggested
    )
    if not (wants_dead_man or is_main):
        return None
    if main:
        file, shown = str(main), None
    else:
        reason = "The public server needs no account."
        url, shown = questions.ask("ntfy-server", reason, "ntfy server", _new_topic, f"https://{PUBLIC_HOST}")
        file = draft.keep_secret("ntfy.url", url)
    if wants_dead_man:
        draft.set(DEAD_MAN_KEY, file)
        if bridge.dead_man.after < 2 * bridge.period:
            draft.set("bridge.dead_man.after", f"{3 * bridge.period:.0f}s")
    if is_main:
        _set_channel(draft, settings, "ntfy", file)
    elif not main:
        taken = [str(each.get("name")) for each in draft.entries("bridge.channels") if isinstance(each, dict)]
        name = next(each for each in ("ntfy", *(f"ntfy-{n + 2}" for n in range(len(taken)))) if each not in taken)
        draft.append("bridge.channels", {"name": name, "url_file": file, "when": "fallback"})
    return shown


def _new_topic(server: str) -> tuple[str, str]:
    """Its URL for Apprise, and the one to show. Only its random name keeps strangers out of a public topic."""
    parts = urlsplit(values.url(server if "://" in server else f"https://{server}"))
    path = parts.path.rstrip("/") or f"/hermes-{secrets.token_hex(10)}"
    url = f"{'ntfys' if parts.scheme == 'https' else 'ntfy'}://{parts.netloc}{path}"
    if (topic := parse_topic(url)) is None:
        raise ValueError("the address of an ntfy server, such as https://ntfy.sh")
    if isinstance(outcome := asyncio.run(topic.rehearse("setup")), Failed):
        raise SetupError(outcome.advice)
    click.echo("✓ ntfy answers.")
    return url, topic.url
