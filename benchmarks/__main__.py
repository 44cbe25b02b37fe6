import os
import platform
import sqlite3
import sys
import time

import click

from benchmarks import hermesd
from benchmarks.building import HOMES
from benchmarks.parts import GOALS, PARTS, Options


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--home", "homes", multiple=True, type=click.Choice(list(HOMES)), help="[default: both]")
@click.option("--scale", type=click.IntRange(1), help="[default: 1 for idle, plain and soak, else 10]")
@click.option("--ticks", type=click.IntRange(100), default=10_000, show_default=True, help="Length of the soak.")
@click.option("--installations", type=click.IntRange(20), default=10_000, show_default=True, help="Size of the fleet.")
@click.option("--alone", is_flag=True, help="Leave hermesd out.")
def main(
    parts: tuple[str, ...], homes: tuple[str, ...], scale: int | None, ticks: int, installations: int, alone: bool
) -> None:
    """Measure the monitor beside hermesd, and print a Markdown table. With no part named, those with a goal are run."""
    if sys.platform != "linux":
        raise click.ClickException("the benchmark reads Linux's process accounting; run it on Linux")
    parts = parts or GOALS
    programs = hermesd.install() if not alone and {"cold", "warm"} & set(parts) else None
    options, began = Options(homes or tuple(HOMES), scale, ticks, installations, programs), time.monotonic()
    print(
        f"{os.cpu_count()} cores ({platform.machine()}), load {os.getloadavg()[0]:.1f} at the start,",
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, hermesd {hermesd.VERSION}\n",
    )
    print("| Home | Measurement | hermes-exporter | hermesd | Faster by | Goal |\n|---|---|---|---|---|---|")
    for part in parts:
        for home, row in PARTS[part](options):
            print("|", " | ".join((home, *row)), "|", flush=True)
    print(f"\nIt took {time.monotonic() - began:.0f} s.")


main()
