import os
import platform
import sqlite3
import sys
import tempfile
from pathlib import Path

import click

from benchmarks import hermesd
from benchmarks.home import Size, build_home
from benchmarks.ours import Ours
from benchmarks.parts import PARTS, Bench


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--scale", "scales", multiple=True, type=click.IntRange(1), default=(1, 10), help="[default: 1 and 10]")
@click.option("--ticks", type=click.IntRange(100), default=10_000, show_default=True, help="Length of the soak.")
@click.option("--alone", is_flag=True, help="Leave hermesd out.")
def main(parts: tuple[str, ...], scales: tuple[int, ...], ticks: int, alone: bool) -> None:
    """Measure the exporter beside hermesd, and print a Markdown table. With no part named, all are run."""
    if sys.platform != "linux":
        raise click.ClickException("the benchmark reads Linux's process accounting; run it on Linux")
    parts = parts or tuple(PARTS)
    programs = hermesd.install() if not alone and {"cold", "warm"} & set(parts) else None
    print(
        f"{os.cpu_count()} cores ({platform.machine()}), load {os.getloadavg()[0]:.1f} at the start,",
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, hermesd {hermesd.VERSION}\n",
    )
    print("| Size | Measurement | hermes-exporter | hermesd | Faster by |\n|---|---|---|---|---|")
    goals = []
    for scale in scales:
        with tempfile.TemporaryDirectory(prefix="hermes-benchmark-") as folder:
            home, size = Path(folder) / "hermes", Size.times(scale)
            build_home(home, size)
            os.sync()  # or the first measurements would wait for the new files to reach the disk
            bench = Bench(home, size, Ours(home), hermesd.Hermesd(programs, home) if programs else None, ticks)
            for part in parts:
                if part != "soak" or scale == max(scales):
                    for row in PARTS[part](bench):
                        print(f"| {scale}× | {row.what} | {row.ours} | {row.theirs} | {row.ratio} |", flush=True)
                        if row.goal and row.goal_scale == scale:
                            measured = f"{row.ratio} faster: {row.ours}" if row.ratio else row.ours
                            goals.append(f"| {scale}× | {row.what} | {measured} | {row.goal} |")
    print("\n| Size | Measurement | Result | Goal |\n|---|---|---|---|", *goals, sep="\n")


main()
