from exporter.base.clock import DAY, HOUR
from exporter.sdk.stage import Stage, add_row
from exporter.sources.hearing.issues import PLATFORM_DEAF, PLATFORM_QUIET


def _quiet(stage: Stage) -> None:
    with stage.edit("gateway_state.json") as state:
        state["platforms"]["discord"] = state["platforms"]["telegram"]
    add_row(stage, "sessions", id="studio-chat", source="discord", started_at=stage.now - 7 * DAY)
    for hours_ago in range(48, 160, 9):
        add_row(stage, "messages", session_id="studio-chat", role="user", timestamp=stage.now - hours_ago * HOUR)


SCENES = {PLATFORM_QUIET: _quiet, PLATFORM_DEAF: _quiet}
