"""A chat's lines as the engines write them. A script is a list of lines, and of pauses in minutes.

chat = Chat(1001)
seen = play(stage, [*chat.begins, chat.call(), 12, chat.tool(720), *chat.is_answered], then=30)
"""

from tests.support.scraping import scrape_home

GOOD = "text_response(finish_reason=stop)"


class Chat:
    def __init__(self, number=424217, platform="telegram", kind="dm", session=None, suffix=""):
        self.id, self.platform, self.session = number, platform, session or f"s{number}"
        self.key = key = f"agent:main:{platform}:{kind}:{number}{suffix}"
        self.heard = f"[{platform.title()}] Flushing text batch {key} (7 chars)", "INFO", ""
        self.received = f"inbound message: platform={platform} user=PRIVATE chat={number} msg='PRIVATE'", "INFO", ""
        self.started = self._own(
            f"conversation turn: session={self.session} model=m provider=p platform={platform} history=0 msg='PRIVATE'"
        )
        self.sent = f"[{platform.title()}] Sending response (9 chars) to {number}", "INFO", ""
        self.streamed = f"Suppressing normal final send for session {key}: final delivery confirmed", "INFO", ""
        self.silent = f"Suppressing intentional silence marker for session {self.session}", "INFO", ""
        self.followed_up = f"Queued follow-up for session {key}: final stream delivery not confirmed", "INFO", ""
        self.stop = f"Invalidated run generation for {key} → 2 (stop_command)", "INFO", ""
        self.failed_call = self._own("API call failed (attempt 1/3) error_type=X provider=p summary=PRIVATE", "WARNING")
        self.gave_up = self._own("API call failed after 3 retries. PRIVATE | provider=p", "ERROR")
        self.begins = [self.heard, self.received, self.started]
        self.is_answered = [self.call(), self.ended(), self.ready(), self.sent]
        self.good = [*self.begins, *self.is_answered]
        self.apology = [*self.begins, self.gave_up, self.ready(), self.sent]

    def _own(self, text, level="INFO"):
        return text, level, self.session

    def call(self, seconds=0.5):
        return self._own(f"API call #1: model=m provider=p in=9 out=9 total=18 latency={seconds:.1f}s")

    def tool(self, seconds=0.5, name="terminal"):
        return self._own(f"tool {name} completed ({seconds:.2f}s, 45 chars)")

    def retry(self, seconds):
        return self._own(f"Retrying API call in {seconds}s (attempt 1/3) x", "WARNING")

    def ended(self, reason=GOOD):
        return self._own(f"Turn ended: reason={reason} model=m api_calls=1/90 session={self.session}")

    def ready(self, calls=1, length=9):
        text = f"response ready: platform={self.platform} chat={self.id} time=0.5s"
        return f"{text} api_calls={calls} response={length} chars", "INFO", ""


def write(stage, script, then=0):
    """A second between lines; the script ends `then` minutes before the stage's time."""
    ago = 60 * then + sum(1 if isinstance(step, tuple) else 60 * step for step in script)
    for step in script:
        ago -= 1 if isinstance(step, tuple) else 60 * step
        if isinstance(step, tuple):
            stage.log(ago, step[0], level=step[1], session=step[2])


def play(stage, script=(), then=0):
    write(stage, script, then)
    seen = scrape_home(stage.home, now=stage.now, log_timezone="UTC")
    assert "PRIVATE" not in seen.text + seen.screen and '"42421' not in seen.text and "42421" not in seen.screen
    return seen
