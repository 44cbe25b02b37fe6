from exporter.base.clock import MINUTE
from exporter.sdk.stage import Stage
from exporter.sources.replies.issues import REPLY_LOST


def add_reply(stage: Stage, state: str, seconds_ago: float, platform: str = "telegram") -> None:
    with stage.database("state.db") as database:
        database.execute("CREATE TABLE IF NOT EXISTS delivery_obligations (platform TEXT, state TEXT, updated_at REAL)")
        database.execute(
            "INSERT INTO delivery_obligations VALUES (?, ?, ?)", (platform, state, stage.now - seconds_ago)
        )


def populate(stage: Stage) -> None:
    add_reply(stage, "delivered", 11 * MINUTE)


SCENES = {REPLY_LOST: lambda stage: add_reply(stage, "failed", 4 * MINUTE)}
