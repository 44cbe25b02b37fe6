from exporter.base.clock import HOUR, MINUTE
from exporter.probes.providers.issues import LOGIN_DEAD, PROVIDER_FAILING
from exporter.sdk.stage import SESSION, Stage
from exporter.sources.providers.issues import FALLBACK_IN_USE, GEMINI_DAILY_LIMIT
from exporter.sources.turns.demo import good_turn


def failed_call(stage: Stage, seconds_ago: float, provider: str, summary: str, model: str = "medium-2") -> None:
    fields = f"error_type=APIStatusError thread=main:1 provider={provider} base_url=https://api.example model={model}"
    stage.log(seconds_ago, f"API call failed (attempt 1/3) {fields} summary={summary}", "agent.conversation_loop")


def gemini_refusal(stage: Stage, seconds_ago: float, retry_in: str) -> None:
    quota = f"* Quota exceeded for metric: requests, limit: 20, model: gemini-2.5-flash\nPlease retry in {retry_in}."
    summary = f"Gemini HTTP 429 (RESOURCE_EXHAUSTED): Quota exceeded.\n{quota}"
    failed_call(stage, seconds_ago, "gemini", summary, "gemini-2.5-flash")


def _failing(stage: Stage) -> None:
    for seconds_ago in range(30, 0, -5):
        failed_call(stage, seconds_ago, "openrouter", "HTTP 503: Service unavailable")


def _model_gone(stage: Stage) -> None:
    stage.config["model"] = {"provider": "openrouter", "default": "acme/large-2"}
    failed_call(stage, 0, "openrouter", "HTTP 404: No such model", "acme/large-2")


def _fallback(stage: Stage) -> None:
    for seconds_ago in (9 * MINUTE, 6 * MINUTE, 3 * MINUTE):
        failed_call(stage, seconds_ago + 2, "openrouter", "HTTP 404: No such model")
        switch = "Fallback activated: medium-2 → small-1 (openrouter)"
        stage.log(seconds_ago + 1, switch, "agent.chat_completion_helpers", "INFO", SESSION)
        good_turn(stage, seconds_ago, "small-1")


def _login_dead(stage: Stage) -> None:
    if not (stage.home / "auth.json").exists():
        stage.write("auth.json", {"version": 1})
    with stage.edit("auth.json") as store:
        store.setdefault("credential_pool", {})["nous"] = [{"last_status": "dead", "last_status_at": stage.now - HOUR}]


SCENES = {
    PROVIDER_FAILING: _failing,
    "model_gone": _model_gone,
    FALLBACK_IN_USE: _fallback,
    LOGIN_DEAD: _login_dead,
    GEMINI_DAILY_LIMIT: lambda stage: gemini_refusal(stage, 20 * MINUTE, "7h41m12.5s"),
    "gemini_refused": lambda stage: gemini_refusal(stage, 12 * MINUTE, "21.4s"),
}
