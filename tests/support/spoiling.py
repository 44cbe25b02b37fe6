"""A JSON value as people and Windows save it, and as accidents spoil it."""

import copy
import json
import random

_ODD = (None, True, False, 0, -1, 1e308, 10**400, float("nan"), float("-inf"), "", "\ud800", "x" * 3000, [], {}, [[1]])


def _rekeyed(value, change):
    if isinstance(value, dict):
        return {change(key): _rekeyed(item, change) for key, item in value.items()}
    return [_rekeyed(item, change) for item in value] if isinstance(value, list) else value


def _texts(value, change, only):
    if isinstance(value, dict):
        return {key: _texts(item, change, only) for key, item in value.items()}
    if isinstance(value, list):
        return [_texts(item, change, only) for item in value]
    return change(value) if isinstance(value, only) else value


def _text(value):
    return json.dumps(value, indent=2, ensure_ascii=False)


SAVED_AS = {
    "utf-8": lambda value: _text(value).encode(),
    "bom-crlf": lambda value: _text(value).replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda value: (_text(value) + "\r\n").encode("utf-16"),
    "utf-16-no-bom": lambda value: _text(value).encode("utf-16-le"),
    "code-page": lambda value: _text(value).encode("cp1252"),
    "blank-lines-ctrl-z": lambda value: f"\n\n{_text(value)}\n\x1a".encode(),
    "upper-keys": lambda value: _text(_rekeyed(value, str.upper)).encode(),
    "pascal-keys": lambda value: _text(_rekeyed(value, lambda key: key.title().replace("_", ""))).encode(),
    "quoted-values": lambda value: _text(_texts(value, str, int | float)).encode(),
    "padded-texts": lambda value: _text(_texts(value, " {} ".format, str)).encode(),
}


def _places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from _places(item)


def spoiled(value, count, seed=1):
    """Yields the bytes of `value` with one thing wrong, and the key that was hit (None for cut-off text)."""
    chance = random.Random(seed)
    for _ in range(count):
        changed = copy.deepcopy(value)
        holder, key = chance.choice(list(_places(changed)))
        roll = chance.random()
        if roll < 0.1:
            text = json.dumps(changed)
            yield text[: chance.randrange(len(text))].encode(), None
            continue
        if roll < 0.25:
            del holder[key]
        else:
            holder[key] = chance.choice(_ODD)
        yield json.dumps(changed).encode(), key
