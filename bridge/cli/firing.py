"""What `mute` and `ack` share."""

import asyncio
from contextlib import closing
from pathlib import Path

import click

from bridge.feeds.feed import open_feed
from bridge.model.snapshot import Snapshot
from exporter.base.clock import Clock
from exporter.base.state_folder import Role
from exporter.settings.schema import Settings


def look(settings: Settings) -> Snapshot:
    with closing(open_feed(settings, Role.DRY_RUN, Clock())) as feed:
        return asyncio.run(feed.snapshot())


def warn_of_unused(folder: Path) -> None:
    if not (folder / "bridge.lock").exists():
        click.echo(f"No bridge has used {folder} yet; give this command the flags and settings of `run`.", err=True)
