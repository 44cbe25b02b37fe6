"""How soon a killed gateway is red and rings by default: `python -m benchmarks.crash`, after `make test`."""

import importlib
import os
import random
import tempfile
import time
from pathlib import Path

# The tests' rigs carry no types.
_gateways, _programs, _telegram = (
    importlib.import_module(f"tests.support.{name}") for name in ("gateway", "programs", "telegram")
)

_ROUNDS = 3
_RESTART_TAKES = 20
_AT_REST_AFTER = 80


def main() -> None:
    print("| Event | Red after | Rang after |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, _telegram.FakeTelegram() as telegram:
        os.environ["HOME"], chat = folder, telegram.chat
        with _gateways.Gateway(Path(folder) / "hermes") as gateway:
            gateway.start()
            # Three crashes in an hour are flapping, so each round has a bridge and a ledger of its own.
            for number in range(_ROUNDS + 1):
                env = telegram.env | {"HERMES_BRIDGE_STATE_DIR": f"{folder}/bridge-{number}"}
                with _programs.start_bridge("run", "--home", gateway.home, env=env) as bridge:
                    bridge.wait_for(lambda: chat.pinned and chat.pinned.top_line.startswith("🟢"), "green", timeout=120)
                    time.sleep(_AT_REST_AFTER + random.uniform(0, 5))
                    sent, killed_at = len(chat.unpinned), time.monotonic()
                    gateway.kill()
                    bridge.wait_for(lambda: chat.pinned.top_line.startswith("🔴"), "red")
                    red = time.monotonic() - killed_at
                    if number < _ROUNDS:
                        bridge.wait_for(lambda sent=sent: len(chat.unpinned) > sent, "the alert", timeout=120)
                        print(f"| kill -9 | {red:.1f} s | {time.monotonic() - killed_at:.1f} s |", flush=True)
                    else:
                        time.sleep(_RESTART_TAKES - red)
                        gateway.start()
                        took = time.monotonic() - killed_at
                        time.sleep(60)
                        print(f"| A restart of {took:.0f} s | {red:.1f} s | {len(chat.unpinned) - sent} messages |")
                if not gateway.running:
                    (gateway.home / "gateway-starts.log").unlink(missing_ok=True)  # or it would be a restart loop
                    gateway.start()


if __name__ == "__main__":
    main()
