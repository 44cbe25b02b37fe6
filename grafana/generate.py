"""From the boards to the files that Grafana loads."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from grafana.board import Board, build
from grafana.boards import BOARDS

JSON_FOLDER = Path(__file__).with_name("json")
_ONLY_FOR_INTERVALS = ("auto", "auto_count", "auto_min")


def as_json(board: Board) -> str:
    tree = json.loads(JSONEncoder().encode(build(board, BOARDS)))
    # The SDK gives these to every variable, and Grafana's schema refuses them.
    for variable in tree["templating"]["list"]:
        for key in _ONLY_FOR_INTERVALS:
            variable.pop(key, None)
    return json.dumps(tree, indent=2, sort_keys=True) + "\n"


def write_all(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for board in BOARDS:
        (folder / f"{board.uid}.json").write_text(as_json(board), encoding="utf-8", newline="\n")
