from exporter.sdk.stage import SESSION, Stage
from exporter.sources.rules.issues import RULES_BLOCKED, RULES_NOT_LOADED, RULES_OUTDATED, RULES_TRUNCATED

_RULES = "# Greenhouse\n" + "".join(
    f"- Water bed {bed} before noon, and label every tray in it.\n" for bed in range(24)
)
_SECTION = f"## AGENTS.md\n\n{_RULES.strip()}"
_OPENING = "# Project Context\n\nThe following project context files have been loaded and should be followed:\n\n"


def populate(stage: Stage) -> None:
    stage.write("work/AGENTS.md", _RULES)
    _save_prompt(stage, _SECTION)


def _save_prompt(stage: Stage, section: str | None) -> None:
    place = f"User home directory: {stage.folder}\nCurrent working directory: {stage.home / 'work'}"
    parts = (place, section and _OPENING + section, "Conversation started: Monday")
    with stage.database("state.db") as database:
        database.execute(
            "UPDATE sessions SET system_prompt = ? WHERE id = ?", ("\n\n".join(filter(None, parts)), SESSION)
        )


def _truncated(stage: Stage) -> None:
    marker = f"[...truncated AGENTS.md: kept 700+200 of {len(_SECTION)} chars. The middle is omitted.]"
    _save_prompt(stage, f"{_SECTION[:700]}\n\n{marker}\n\n{_SECTION[-200:]}")


def _blocked(stage: Stage) -> None:
    _save_prompt(
        stage, "## AGENTS.md\n\n[BLOCKED: AGENTS.md contained potential prompt injection. Content not loaded.]"
    )


SCENES = {
    RULES_NOT_LOADED: lambda stage: _save_prompt(stage, None),
    RULES_OUTDATED: lambda stage: stage.write("work/AGENTS.md", f"{_RULES}- Close the vents at dusk.\n"),
    RULES_TRUNCATED: _truncated,
    RULES_BLOCKED: _blocked,
}
