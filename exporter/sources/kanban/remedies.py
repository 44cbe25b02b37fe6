"""Returning a dead worker's card to `ready`."""

from functools import partial

from exporter.base.clean import clean_id
from exporter.base.clock import MINUTE
from exporter.probes import engine
from exporter.screen.document import line
from exporter.screen.topic import View
from exporter.sdk.context import Context
from exporter.sdk.remedy import Aim, Effect, Launch, NoUse, Plan, Remedy, Site
from exporter.sources.kanban.board import Board, read_board
from exporter.sources.kanban.boards import find_boards
from exporter.sources.kanban.dispatch import read_dispatch
from exporter.sources.kanban.issues import KANBAN_WORKER_DEAD
from exporter.sources.kanban.workers import why_dead

_TO_ANSWER = 2 * MINUTE


def _aims(view: View) -> list[Aim]:
    return [Aim(each.profile, each.subject, each.name) for each in view.profile.issues_of(KANBAN_WORKER_DEAD)]


def _board(slug: str, context: Context) -> Board | None:
    path = find_boards(context).get(slug)
    return context.files.read(path, partial(read_board, show_titles=False)) if path else None


def _plan(site: Site) -> Plan:
    context, slug = site.look(), site.subject.partition("/")[0]
    cards = board.cards.values() if (board := _board(slug, context)) else ()
    card = next((each for each in cards if clean_id(f"{slug}/{each.id}") == site.subject), None)
    # Hermes' command would end a worker that lives.
    if card is None or card.work is None or not why_dead(context, card, read_dispatch(context).grace):
        raise NoUse("that card has no dead worker now")
    program, dead = engine.hermes(site, context, "kanban", "--board", slug, "reclaim", "--", card.id), card.work

    async def reclaim(launch: Launch) -> Effect:
        command = await launch(program, _TO_ANSWER)
        if (after := await site.until(partial(_board, slug), 10)) is None:
            return Effect("the board could not be read afterwards", None)
        if (now := after.cards.get(card.id)) and now.work and now.work.pid == dead.pid:
            return Effect(f"the dead worker still holds the card (its command: {command.words})", False)
        return Effect("the card is ready again" if now and now.status == "ready" else "the card has moved on", True)

    return Plan(
        reclaim, (card.id, dead.pid), [line("Its worker is dead. The card goes back to `ready`, for a new one.")]
    )


REMEDIES = (
    Remedy("reclaim", "Reclaim card", _plan, by_hand="kanban --board {board} reclaim {task}", aims=_aims, noun="card"),
)
