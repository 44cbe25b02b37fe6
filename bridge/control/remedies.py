"""The sources' remedies and the owner's actions as one list: which fits an issue, where it can work, and what it asks.

The chat and `fix` share it. It loads nothing of Telegram.
"""

import asyncio
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

from bridge.control.offers import (
    Offer,
    advice_line,
    command_by_hand,
    fix_command,
    names_of,
    offer_title,
    under_way,
    with_advice,
)
from bridge.feeds.exporters import name_of
from bridge.host.state import is_embedded
from bridge.screen.compose import views_of
from bridge.screen.describe import kind_named
from bridge.settings import Action, Settings
from exporter.base.addresses import is_loopback
from exporter.base.clean import clean
from exporter.base.clock import Clock
from exporter.base.command import short_environment
from exporter.base.errors import SetupError, Unknown, Unsupported
from exporter.base.state_folder import Role, StateFolder
from exporter.collect.local import exporter_folder
from exporter.hermes.home import find_home
from exporter.hermes.processes import SystemProcesses
from exporter.model.issues import is_called
from exporter.screen.document import Document, Line, Span, Style, line
from exporter.screen.snapshot import LOCAL, OpenIssue, Snapshot
from exporter.screen.topic import View, guarded
from exporter.sdk.background import Background
from exporter.sdk.context import Context, Surroundings
from exporter.sdk.remedy import KEPT_PREFIX, Aim, Effect, Launch, NotHere, NoUse, Plan, Program, Remedy, Site
from exporter.service.manager import machines_manager
from exporter.settings.parsing import nearest
from exporter.sources import all_sources, declared

T = TypeVar("T")

_PATIENCE, _PATIENCE_OF_A_LOOK = 10.0, 1.0
_MOST_ISSUES, _MOST_OFFERED, _MOST_LISTED = 20, 4, 20


class Cures(NamedTuple):
    offers: dict[Offer, list[OpenIssue]]
    by_hand: list[Line]
    """The commands for what cannot be done from here."""


class Proposal(NamedTuple):
    title: str
    plan: Plan
    question: tuple[Line, ...]
    seal: str
    """Stands for the plan's terms, which may hold secrets."""
    first: Offer | None


@cache
def all_remedies() -> dict[str, tuple[str, Remedy]]:
    """By name, each with its source."""
    return {each.name: (source, each) for source, own in declared("remedies", "REMEDIES").items() for each in own}


def local_installation(settings: Settings) -> str | None:
    """The name of the one on this machine: the embedded one, or that which is scraped at `exporter.listen`."""
    if is_embedded(settings):
        return LOCAL
    urls = ((each, urlsplit(each.url)) for each in settings.bridge.exporters)
    here = (each for each, url in urls if is_loopback(url.hostname or "") and url.port == settings.exporter.listen.port)
    return next(map(name_of, here), None)


class Remedies:
    """What reads the home does so in a thread, and gives up on one that does not answer."""

    def __init__(self, settings: Settings, state: StateFolder, clock: Clock) -> None:
        self._settings, self._state, self._clock = settings, state, clock
        self._actions = settings.bridge.actions
        is_on = settings.bridge.remedies and state.path
        self._remedies = {key: remedy for key, (_, remedy) in all_remedies().items()} if is_on else {}
        self._local = local_installation(settings)
        self._surroundings: Surroundings | None = None
        self._preparing: asyncio.Future[object] | None = None
        self._prepared_for: object = None
        if not is_on and state.path and state.held and state.role is not Role.DRY_RUN:
            with suppress(OSError):
                for kept in (*state.path.glob(f"{KEPT_PREFIX}*.json*"), *state.path.glob(f".{KEPT_PREFIX}*.tmp")):
                    kept.unlink()

    async def prepare(self, snapshot: Snapshot) -> None:
        profiles = [each.profiles for each in snapshot.installations if each.name == self._local]
        if self._remedies and profiles != self._prepared_for and (self._preparing is None or self._preparing.done()):
            self._prepared_for = profiles
            self._preparing = asyncio.ensure_future(asyncio.to_thread(guarded, self._prepare, snapshot))
            await asyncio.wait([self._preparing], timeout=_PATIENCE_OF_A_LOOK)

    async def cures(self, issues: Sequence[OpenIssue], snapshot: Snapshot) -> Cures:
        """For each issue the owner's actions, and the first of its kind's remedies that would help."""
        with suppress(SetupError):
            return await _in_thread(self._cures, issues[:_MOST_ISSUES], snapshot)
        return Cures({}, [])

    async def advise(self, message: Document, issues: Sequence[OpenIssue], snapshot: Snapshot) -> Document:
        """For a channel that has no buttons."""
        offers, by_hand = await self.cures(issues, snapshot)
        typed = [
            advice_line(each, "on the monitor's machine", fix_command(each)) for each in offers if not each.is_owners
        ]
        return with_advice(message, [*typed, *by_hand])

    async def menu(self, snapshot: Snapshot, source: str | None = None) -> list[Offer]:
        """The actions, and each remedy that can be done now; or those remedies of one source."""

        def usable() -> Iterator[Offer]:
            for remedy in self._remedies.values():
                if source in (None, all_remedies()[remedy.name][0]) and (offers := self._usable(remedy, snapshot)):
                    yield offers[0] if len(offers) == 1 else Offer(remedy.name, remedy.label)

        actions = [] if source else [self._action(key, snapshot) for key in self._actions]
        return [*actions, *await _in_thread(lambda: [each for each in usable() if not each.is_owners])]

    async def find(self, words: str, snapshot: Snapshot, *, owners_too: bool = True) -> list[Offer]:
        """What was typed, as `NAME [SUBJECT]`. The words only choose among what is there, and go no further."""
        typed, _, subject = words.partition(" ")
        if (typed := typed.lower()) in self._actions and owners_too and not subject:
            return [self._action(typed, snapshot)]
        if (remedy := self._remedies.get(typed)) is None:
            if typed in all_remedies() and typed not in self._actions:
                raise SetupError("remedies are turned off by `bridge.remedies`")
            raise SetupError(f"no action has that name; {nearest(typed, [*self._actions, *self._remedies])}")
        offers = self._aimed(remedy, snapshot)
        if subject:
            offers = [each for each in offers if is_called(subject, *names_of(each))]
        elif len(offers) > 1:
            offers = await _in_thread(self._usable, remedy, snapshot) or offers
        if not offers:
            what = remedy.noun or "profile or installation"
            raise SetupError(f"there is no {what}{' of that name' * bool(subject)} for {remedy.label} now")
        return offers[:_MOST_LISTED]

    async def propose(self, offer: Offer, snapshot: Snapshot) -> Proposal:
        """Raises `SetupError` with why not, and with the command if it can be done by hand."""
        if offer.is_owners:
            if offer.name not in self._actions:
                raise SetupError("that action is no longer in the settings")
            offer = self._action(offer.name, snapshot)
        try:
            plan = await _in_thread(self._plan, offer, snapshot)
        except NotHere as error:
            where, command = self._by_hand(offer, error)
            raise SetupError(f"{error}; {where}, run `{command}`" if command else str(error)) from None
        notes = [*plan.notes, *(under_way(self._views(snapshot, offer.instance)) if plan.interrupts else ())]
        title = offer_title(offer)
        if not offer.instance or (offer.instance == LOCAL and snapshot.is_fleet):
            title += " on the bridge's own machine"
        seal = hashlib.sha256(repr((offer, plan.terms)).encode(errors="replace")).hexdigest()
        first = await self.following(offer, plan.first, snapshot)
        return Proposal(title, plan, (line(Span(title, Style.NAME), "?"), *notes), seal, first)

    async def following(self, offer: Offer, remedy: str, snapshot: Snapshot) -> Offer | None:
        """That other remedy in the same profile, if it can be done."""
        return await _in_thread(self._beside, offer, remedy, snapshot) if remedy else None

    def is_for(self, offer: Offer, issue: OpenIssue) -> bool:
        if offer.instance != issue.instance:
            return False
        if offer.is_owners and issue.kind in self._actions[offer.name].for_:
            return True
        is_aimed = offer.aim.profile in ("", issue.profile) and offer.aim.subject in ("", issue.subject)
        return is_aimed and any(each.name == offer.name for each in self._fitting(issue))

    def _prepare(self, snapshot: Snapshot) -> tuple[()]:
        for view in self._views(snapshot, self._local):
            for remedy in self._remedies.values() if not view.profile.is_unreadable else ():
                with suppress(SetupError, Unknown, Unsupported, OSError):
                    remedy.prepare(self._site(view))
        return ()

    def _cures(self, issues: Sequence[OpenIssue], snapshot: Snapshot) -> Cures:
        cures = Cures({}, [])
        for issue in issues:
            actions = (self._action(key, snapshot) for key, each in self._actions.items() if issue.kind in each.for_)
            offers = [each for each in actions if each.instance == issue.instance]
            ours = self._cure(issue, snapshot)
            if isinstance(ours, Offer):
                offers = [ours, *offers] if ours in cures.offers or len(cures.offers) < _MOST_OFFERED else offers
            elif ours and ours not in cures.by_hand and len(cures.by_hand) < _MOST_OFFERED:
                cures.by_hand.append(ours)
            for offer in dict.fromkeys(offers):
                cures.offers.setdefault(offer, []).append(issue)
        return cures

    def _cure(self, issue: OpenIssue, snapshot: Snapshot) -> Offer | Line | None:
        views = [view for view in self._views(snapshot, issue.instance) if view.profile.name == issue.profile]
        for remedy in self._fitting(issue):
            aims = (aim for view in views for aim in remedy.aims(view) if aim.subject in ("", issue.subject))
            if (aim := next(aims, None)) is None:
                continue
            offer = self._offer(remedy, issue.instance, aim, snapshot)
            try:
                return self._beside(offer, self._plan(offer, snapshot, issue).first, snapshot) or offer
            except NotHere as error:
                where, command = self._by_hand(offer, error)
                if command:
                    return advice_line(offer, where, command)
            except SetupError:
                pass
        return None

    def _fitting(self, issue: OpenIssue) -> list[Remedy]:
        named = kind.remedies if (kind := kind_named(issue.kind)) else ()
        return [remedy for each in named if (remedy := self._remedies.get(each)) and remedy.fits(issue)]

    def _beside(self, offer: Offer, other: str, snapshot: Snapshot) -> Offer | None:
        if other not in self._remedies:
            return None
        beside = self._offer(self._remedies[other], offer.instance, Aim(offer.aim.profile), snapshot)
        return beside if self._can_be_done(beside, snapshot) else None

    def _aimed(self, remedy: Remedy, snapshot: Snapshot) -> list[Offer]:
        views = (view for each in snapshot.installations for view in views_of(each, self._settings))
        aims = ((view.installation.name, aim) for view in views for aim in remedy.aims(view))
        return list(dict.fromkeys(self._offer(remedy, *each, snapshot) for each in aims))

    def _usable(self, remedy: Remedy, snapshot: Snapshot) -> list[Offer]:
        here = [each for each in self._aimed(remedy, snapshot) if each.is_owners or each.instance == self._local]
        return [each for each in here[:_MOST_LISTED] if self._can_be_done(each, snapshot)]

    def _can_be_done(self, offer: Offer, snapshot: Snapshot) -> bool:
        with suppress(SetupError):
            return bool(self._plan(offer, snapshot))
        return False

    def _offer(self, remedy: Remedy, instance: str, aim: Aim, snapshot: Snapshot) -> Offer:
        """An action of the owner's takes the place of the remedy of its name."""
        action = self._action(remedy.name, snapshot) if remedy.name in self._actions and not remedy.noun else None
        if action and action.instance == instance:
            return action
        return Offer(remedy.name, remedy.label, instance, aim)

    def _action(self, key: str, snapshot: Snapshot) -> Offer:
        action, bridge = self._actions[key], self._settings.bridge
        only = None if snapshot.is_fleet or len(bridge.exporters) > 1 else snapshot.installations[0].name
        instance = action.installation or only or self._local or ""
        return Offer(key, clean(action.label or "").rstrip("?.") or key, instance, is_owners=True)

    def _plan(self, offer: Offer, snapshot: Snapshot, issue: OpenIssue | None = None) -> Plan:
        if offer.is_owners:
            return Plan(partial(_run_action, action := self._actions[offer.name]), action, interrupts=True)
        if offer.name not in self._remedies:
            raise NoUse("remedies are turned off by `bridge.remedies`")
        if offer.instance != self._local:
            raise NotHere("that installation is not the one on the monitor's machine")
        view = next(
            (each for each in self._views(snapshot, offer.instance) if each.profile.name == offer.aim.profile), None
        )
        if view is None or view.profile.is_unreadable:
            raise NoUse("that profile cannot be read now")
        try:
            return self._remedies[offer.name].plan(replace(self._site(view), subject=offer.aim.subject, issue=issue))
        except (Unknown, Unsupported, OSError) as error:
            raise NoUse(f"the home could not be read ({getattr(error, 'strerror', None) or error})") from None

    def _site(self, view: View) -> Site:
        settings = self._settings
        if (surroundings := self._surroundings) is None:
            try:
                home = find_home(settings.exporter.home, os.environ)
            except SetupError:
                raise NotHere("no Hermes home is on the monitor's machine") from None
            # A port on loopback may be a tunnel, unless an exporter is seen to run for this very home.
            if self._local != LOCAL and StateFolder(exporter_folder(home, settings), "exporter", Role.DRY_RUN).held:
                raise NotHere("that installation is not the one on the monitor's machine")
            memory = StateFolder(None, "exporter", Role.DRY_RUN)
            machine = os.environ, SystemProcesses(), shutil.disk_usage
            own = (each for each in all_sources() if each.name in declared("remedies", "REMEDIES"))
            watches = tuple(watch for each in own for watch in each.watches)
            surroundings = Surroundings(home, settings, *machine, memory, Background(memory, self._clock), watches)
            self._surroundings = surroundings
        profile = surroundings.home.profile(view.profile.name)

        def look() -> Context:
            return Context(surroundings, profile, self._clock.now())

        return Site(look, view, self._state, settings.bridge.container, machines_manager().gateway_restart)

    def _views(self, snapshot: Snapshot, instance: str | None) -> list[View]:
        installation = snapshot.installation(instance)
        return views_of(installation, self._settings) if installation else []

    def _by_hand(self, offer: Offer, error: NotHere) -> tuple[str, str]:
        container = self._settings.bridge.container if offer.instance == self._local else None
        return command_by_hand(offer, error, self._remedies[offer.name].by_hand, container)


async def _run_action(action: Action, launch: Launch) -> Effect:
    return await launch(Program(action.command, short_environment(os.environ, action.pass_env)), action.timeout)


async def _in_thread(work: Callable[..., T], *arguments: object) -> T:
    try:
        return await asyncio.wait_for(asyncio.to_thread(work, *arguments), _PATIENCE)
    except TimeoutError:
        raise SetupError("the Hermes home does not answer") from None
