"""A scene, through the real pipeline."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from bridge.demo.scenes import FLEET, HEALTHY, set_stage
from bridge.feeds.amend import DEAF, ChatTest, with_deaf
from bridge.feeds.assemble import assemble_parts
from bridge.feeds.text import rows_of
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import EXPORTER_DOWN
from exporter.screen.snapshot import Installation, Snapshot

_FLEET = {
    "atelier": HEALTHY,
    "garden": "cron_failed",
    "office": "gateway_down",
    "shop": HEALTHY,
    "studio": "unknown",
    "travel-laptop": EXPORTER_DOWN.name,
}


def demo_installation(instance: str, now: float, *scenes: str) -> Installation:
    if EXPORTER_DOWN.name in scenes:
        return Installation(instance, failure="no connection")
    with TemporaryDirectory() as folder, closing(set_stage(Path(folder), now, *scenes).runner()) as runner:
        installation = assemble_parts(instance, (rows_of(each.collect()) for each in runner.collect()), now)
    failed = [ChatTest(instance, DEFAULT_PROFILE, "discord", now - 180)] if DEAF in scenes else []
    return with_deaf(installation, failed, {})


def demo_snapshot(scene: str, now: float) -> Snapshot:
    if scene == FLEET:
        return Snapshot(tuple(demo_installation(name, now, each) for name, each in _FLEET.items()), now, demo=True)
    return Snapshot((demo_installation("demo", now, scene),), now, demo=True)
