import asyncio
import sys

import click

from bridge.alerts.mutes import OwnerAct, note_act
from bridge.cli.flags import bridge_flags
from bridge.control.offers import MARKS, Offer, fix_command, offer_title
from bridge.control.remedies import Remedies
from bridge.feeds.feed import look_once
from bridge.host.children import one_at_a_time
from bridge.host.state import bridge_folder, open_state
from bridge.screen.describe import describe
from bridge.settings import Settings, current_settings
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role
from exporter.screen.document import line, text_of
from exporter.screen.snapshot import Snapshot


@click.command("fix")
@click.argument("words", metavar="[REMEDY [JOB|CARD|PROFILE]]", nargs=-1)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@bridge_flags
def command(words: tuple[str, ...], yes: bool) -> int:
    """Restart the gateway, restore its config, run, pause or resume a job, or reclaim a card. It asks first.

    With no REMEDY it lists those that fit what is wrong now. It exits with 1 unless the remedy is seen to work.
    """
    settings, clock = current_settings(), Clock()
    snapshot = look_once(settings, clock)
    with open_state(settings, Role.DRY_RUN) as state:
        remedies = Remedies(settings, state, clock)
        if not words:
            if yes:
                raise SetupError("--yes needs a remedy's name; `hermes-bridge fix` lists them")
            return asyncio.run(_list(remedies, snapshot, settings))
        offer, *others = asyncio.run(remedies.find(" ".join(words), snapshot))
        if others:
            choices = ", ".join(f"`{fix_command(each)}`" for each in (offer, *others))
            raise SetupError(f"say which, by one of {choices}")
        return _fix(remedies, offer, snapshot, settings, yes=yes)


async def _list(remedies: Remedies, snapshot: Snapshot, settings: Settings) -> int:
    offers, by_hand = await remedies.cures([each for each in snapshot.issues if each.is_fault], snapshot)
    for offer, issues in offers.items():
        click.echo(f"{text_of(describe(issues[0]))}\n  {offer_title(offer)}: {fix_command(offer)}")
    for each in by_hand:
        click.echo(text_of(each))
    if not offers and not by_hand:
        off = "Remedies are turned off by `bridge.remedies`."
        click.echo("No remedy fits an issue that stands now." if settings.bridge.remedies else off)
    if others := [each for each in await remedies.menu(snapshot) if each not in offers]:
        click.echo(
            "\n".join(("You can also run:", *(f"  {offer_title(each)}: {fix_command(each)}" for each in others)))
        )
    return 0


def _fix(remedies: Remedies, offer: Offer, snapshot: Snapshot, settings: Settings, *, yes: bool) -> int:
    proposal = asyncio.run(remedies.propose(offer, snapshot))
    click.echo("\n".join(map(text_of, proposal.question)))
    if proposal.first:
        click.echo(f"Run this first: {fix_command(proposal.first)}")
    if not yes:
        if not sys.stdin.isatty():
            raise SetupError("there is no terminal to ask on, so nothing was done; add --yes")
        if not click.confirm("Go on?"):
            click.echo("Nothing was done.")
            return 1
        if asyncio.run(remedies.propose(offer, snapshot)).seal != proposal.seal:
            raise SetupError("things have changed since the question, so nothing was done; run this again")
    folder = bridge_folder(settings)
    with one_at_a_time(folder) as launch:
        effect = asyncio.run(proposal.plan.carry_out(launch))
    click.echo(f"{MARKS[effect.worked]} {proposal.title}: {text_of(line(effect.words))}.")
    if following := asyncio.run(remedies.following(offer, effect.then, snapshot)):
        click.echo(f"Next: {fix_command(following)}")
    told = f"“{proposal.title}” was confirmed in the terminal: {effect.words}"
    note_act(folder, OwnerAct(Clock().now(), "action", told, offer.instance, offer.aim.profile))
    return int(not effect.worked)
