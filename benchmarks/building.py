"""Building either home. Only `state.db` is slow to fill, so it is kept for some hours."""

import shutil
import time
import zlib
from pathlib import Path

from benchmarks import home as well
from benchmarks import unwell
from benchmarks.home import SAMPLES, Size, add_rules
from exporter.base.clock import HOUR
from scripts.install_test_tools import cache_folder

HOMES = {"healthy": ("0.22.2", well), "unwell": ("0.19.0", unwell)}
_KEPT_FOR = 6 * HOUR


def build_home(home: Path, kind: str, size: Size) -> None:
    version, filler = HOMES[kind]
    gateway, now = SAMPLES / f"gateway-{version}", time.time()
    left_out = shutil.ignore_patterns("EXPECTED.md", "profiles", "kanban", "work", "pending", "output")
    shutil.copytree(SAMPLES / f"stores-{version}", home, ignore=left_out, copy_function=shutil.copyfile)
    for name in ("state.db", "config.yaml", "gateway.pid", "gateway_state.json"):
        shutil.copyfile(gateway / name, home / name)
    recipe = zlib.crc32(Path(filler.__file__ or "").read_bytes())
    kept = cache_folder() / "benchmark" / f"{kind}-{size.sessions}-{size.messages}.{recipe:08x}"
    if kept.exists() and 0 <= now - kept.stat().st_mtime < _KEPT_FOR:
        shutil.copyfile(kept, home / "state.db")
    else:
        filler.fill_sessions(home / "state.db", size, now)
        kept.parent.mkdir(parents=True, exist_ok=True)
        for outdated in kept.parent.glob(f"{kept.stem}.*"):
            outdated.unlink()
        Path(shutil.copyfile(home / "state.db", kept.with_suffix(".part"))).replace(kept)
    add_rules(home)
    filler.fill_the_rest(home, size, time.time())
