"""The real exporter and screen in this process, under a set clock.

watch = Watch(home, now=STORES_NOW, cron={"overdue_after": "1h"})   # keywords are `exporter:` settings
seen = watch.scrape()
assert seen.issues(source="cron") == {("cron_failed", "89588298d25a")}, seen
assert seen.value("hermes_cron_jobs", state="active") == 12
watch.clock.advance(60)
watch = watch.restarted()                                            # needs state_dir=

seen = scrape_stage(set_stage(tmp_path, NOW, "cron_failed"))         # a demo home
"""

from contextlib import closing

from bridge.feeds.text import parse_scrape
from bridge.screen.compose import compose
from bridge.settings import settings_from
from bridge.text.render import as_html, as_text
from exporter.base.clock import Clock, SetClock
from exporter.base.state_folder import Role, StateFolder
from exporter.collect.runner import Runner
from exporter.hermes.home import find_home
from exporter.hermes.process_table import ProcessTable
from exporter.screen.snapshot import Snapshot

ROOMY_DISK = (100 * 10**9, 40 * 10**9, 60 * 10**9)
_PARSED = {}


class Seen:
    """One scrape. Its repr is the exposition, for failure messages."""

    def __init__(self, body, now, settings=None):
        self.text = body.decode()
        self.settings = settings or settings_from({"timezone": "UTC"})
        self.installation = parse_scrape("local", body, now, _PARSED)
        self.snapshot = Snapshot((self.installation,), now)
        assert self.installation.failure is None, self.text

    def __repr__(self):
        return "\n".join(row for row in self.text.splitlines() if row[0] != "#" and not row.endswith(" 0.0"))

    @property
    def health(self):
        return self.installation.health

    def rows(self, metric, profile="default", **labels):
        rows = self.installation.profile(profile).facts.by_name.get(metric, ())
        return [row for row in rows if all(row.label(name) == wanted for name, wanted in labels.items())]

    def value(self, metric, profile="default", **labels):
        """The sum of the matching samples; None if there is none."""
        rows = self.rows(metric, profile, **labels)
        return sum(row.value for row in rows) if rows else None

    def issues(self, source=None, profile=None):
        return {
            (issue.kind, issue.subject)
            for issue in self.installation.issues
            if source in (None, issue.source) and profile in (None, issue.profile)
        }

    def issue(self, kind, subject=None):
        (found,) = (each for each in self.installation.issues if each.kind == kind and subject in (None, each.subject))
        return found

    def source(self, name, profile="default"):
        """Its `.state` and `.reason`."""
        return self.installation.profile(profile).sources[name]

    @property
    def screen(self):
        return as_text(compose(self.snapshot, self.settings))

    @property
    def html(self):
        return as_html(compose(self.snapshot, self.settings))


class Watch:
    """By default: the real clock, a process table that shows nothing, a roomy disk, no network and no stored state."""

    def __init__(
        self, home, *, now=None, clock=None, processes=None, environment=None, timezone="UTC", sources=None, **exporter
    ):
        self.clock = clock or (SetClock(now) if now else Clock())
        self._arguments = {"processes": processes, "environment": environment, "timezone": timezone}
        self._arguments |= {"sources": sources, **exporter}
        self._home = home
        self.settings = settings_from({"timezone": timezone, "exporter": {"offline": True, **exporter}})
        self.runner = Runner(
            find_home(home, {}),
            self.settings,
            StateFolder(self.settings.exporter.state_dir, "exporter", Role.ONE_SHOT),
            processes=processes or ProcessTable(),
            clock=self.clock,
            environment=environment or {"HOME": str(home.parent)},
            disk_usage=lambda _: ROOMY_DISK,
            sources=sources,
        )

    def scrape(self, *, wait=True):
        """`wait`: for the slow sources too, as a one-shot command does."""
        body = self.runner.scrape_completely() if wait else self.runner.scrape()
        return Seen(body, self.clock.now(), self.settings)

    def restarted(self):
        self.close()
        return Watch(self._home, clock=self.clock, **self._arguments)

    def close(self):
        self.runner.close()


def scrape_home(home, **arguments):
    with closing(Watch(home, **arguments)) as watch:
        return watch.scrape()


def scrape_stage(stage):
    with closing(stage.runner()) as runner:
        return Seen(runner.scrape(), stage.clock.now())
