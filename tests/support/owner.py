"""What the owner of a real gateway sees on the phone: the real exporter, screen and alerts, in this process.

owner = Owner(gateway)                               # keywords are `exporter:` settings; close() it
gateway.model.fail = (500, "boom")
alert = owner.is_alerted(("turns_failing", ""))      # waits for exactly these issues; one alert, which it returns
assert "Replies are failing" in alert and "Replies are failing" in owner.seen.screen
owner.clock.ahead += 3600                            # the exporter's clock runs that far ahead of the gateway's
owner.is_relieved()                                  # waits for no issue; one recovery, which it returns
owner.is_left_alone()                                # green now, and no message
"""

from exporter.base.clock import Clock
from exporter.hermes.processes import SystemProcesses
from tests.support.alerting import Bench
from tests.support.scraping import Watch
from tests.support.waiting import wait_for

CANARY = "PRIVATE"
"""Put it in every text that must not leave Hermes: each look checks for it."""
LATER = """
import logging, time

def later(seconds):
    logging.Formatter.converter = staticmethod(lambda moment: time.gmtime(moment + float(seconds)))
    return "moved"

def register(ctx):
    ctx.register_command("later", later)
"""


class ClockAhead(Clock):
    ahead = 0.0

    def now(self):
        return super().now() + self.ahead

    def monotonic(self):
        return super().monotonic() + self.ahead


class Owner:
    def __init__(self, gateway, /, **exporter):
        self.gateway, self.clock, self.bench, self.seen = gateway, ClockAhead(), Bench(), None
        self.watch = Watch(gateway.home, clock=self.clock, processes=SystemProcesses(), **exporter)
        self.bench.clock.jump(self.clock.now() - self.bench.clock.now())

    def close(self):
        self.watch.close()

    def let_pass(self, seconds):
        """For the exporter, and for the log of a gateway that has the plugin `LATER`."""
        self.clock.ahead += seconds
        # During a turn, such as the one for a subagent's result, Hermes gives a plugin's command to the model.
        for _ in range(5):
            if "moved" in self.gateway.ask(f"/later {self.clock.ahead}", expect=""):
                return
        raise AssertionError(self.gateway.telegram.sent[-5:])

    def look(self):
        self.seen = self.watch.scrape()
        assert CANARY not in self.seen.text + self.seen.screen
        return self.seen

    def messages_once(self, *issues):
        """What is sent in the five minutes after these are all the issues."""

        def stand():
            return self.look().issues() == set(issues) or self.gateway.model.closing.wait(0.2)

        wait_for(stand, f"the issues {issues}", timeout=120, show=lambda: self.seen.screen)
        return [alert.text for alert in self.bench.ticks(5, self.seen.installation)]

    def is_alerted(self, *issues):
        messages = self.messages_once(*issues)
        assert len(messages) == 1 and not messages[0].startswith("✅"), messages
        return messages[0]

    def is_relieved(self):
        messages = self.messages_once()
        assert len(messages) == 1 and messages[0].startswith("✅"), messages
        assert self.seen.health == "healthy", self.seen.screen
        return messages[0]

    def is_left_alone(self):
        assert (self.look().issues(), self.seen.health) == (set(), "healthy"), self.seen.screen
        assert self.messages_once() == []
