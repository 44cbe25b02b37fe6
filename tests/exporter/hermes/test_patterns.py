"""An engine that rewords a line must fail a test, not blind us."""

import ast
import functools
import itertools
import re

import pytest

from exporter.hermes.logpattern import TESTED, OwnWords, Pattern, Phrase, first_match
from exporter.hermes.logtail import EVERY_ERROR
from exporter.sources import all_sources
from exporter.sources.memory import patterns as memory
from tests.support.gateway_engine import FORK, OFFICIAL, both_engines
from tests.support.patterns import PATTERNS

ALL = {pattern for patterns in PATTERNS.values() for pattern in patterns}


@functools.cache
def sources_of(engine):
    """Hermes's own files, with the literals that run over several lines joined."""
    (record,) = engine.python.parents[1].glob("lib/*/site-packages/hermes_agent*.dist-info/RECORD")
    files = [record.parents[1] / name for name in re.findall(r"^(\S+\.py),", record.read_text(), re.MULTILINE)]
    return {file: re.sub(r"""["']\s*\n\s*f?["']""", "", file.read_text("utf-8")) for file in files}


@functools.cache
def strings_in(file):
    """Without comments and docstrings, which can go on quoting a line that is no longer logged."""
    nodes = list(ast.walk(ast.parse(file.read_bytes())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    plain = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    formatted = [
        "".join(part.value if isinstance(part, ast.Constant) else "%s" for part in node.values)
        for node in nodes
        if isinstance(node, ast.JoinedStr)
    ]
    return "\0".join(text for text in plain + formatted if isinstance(text, str))


def is_in(engine, pattern):
    words = max(re.findall(r"[\w .,:()=-]+", pattern.needle, re.ASCII), key=len)  # the rest may be written as escapes
    in_order = re.compile("[^\0]*?".join(map(re.escape, pattern.literals)))
    return any(words in code and in_order.search(strings_in(file)) for file, code in sources_of(engine).items())


@both_engines
def test_each_pattern_is_in_the_source_of_each_engine_that_it_claims(engine):
    claimed = [pattern for pattern in ALL if engine.version in pattern.engines]
    assert claimed
    assert sorted(pattern.text for pattern in claimed if not is_in(engine, pattern)) == []
    assert not is_in(engine, Pattern("Failed to load plugin '{name}' in time: "))


def test_no_source_searches_the_logs_for_words_of_its_own():
    known = {pattern.needle for pattern in ALL} | {*EVERY_ERROR, *memory.NEEDLES}
    searched = {needle for source in all_sources() for watch in source.watches for needle in watch.needles}
    assert {needle for needle in searched if needle not in known} == set()


def test_the_engines_that_patterns_claim_are_those_that_the_tests_run():
    assert {version for pattern in ALL for version in pattern.engines} == {OFFICIAL.version, FORK.version} == {*TESTED}


@pytest.mark.parametrize(
    ("text", "line", "values"),
    [
        ("Job '{job}' failed ({}): {why}", "Job 'a' failed (1/2): it's gone\nmore", {"job": "a", "why": "it's gone"}),
        ("Job '{job}' failed", "user wrote: Job 'a' failed", None),
        ("Job '{job}' failed", "Job 'a: b' failed", {"job": "a: b"}),
        ("Job '{job}' failed", "Job 'a' said 'b' failed", None),
        ("[{}] Failed", "[Email] From [b] Failed", None),
        ("Task {} failed", "Task 1 said: it failed", None),
        ("Task {} failed", "Task 1\n failed", None),
        (r"retrying in {delay:\d+}", "retrying in 12.5s", {"delay": "12"}),
        (r"retrying in {delay:\d+}", "retrying in a while", None),
        ("No platforms (any).", "No platforms (any). Sorry", {}),
        ("b{}a{}a{}a{}a{}b", "b" + "a" * 16_000, None),
    ],
    ids=range(11),
)
def test_a_pattern_reads_the_start_of_the_first_line(text, line, values):
    assert Pattern(text).match(line) == values


def test_the_first_pattern_that_fits_gives_the_meaning():
    meanings = {Pattern(r"{name:\w+} is back"): "up", Pattern(r"{name:\w+} is "): "down"}
    assert [first_match(meanings, line) for line in ("x is back", "x is gone", "x")] == [
        ("up", {"name": "x"}),
        ("down", {"name": "x"}),
        None,
    ]


def test_words_that_may_stand_anywhere_count_only_where_nobody_else_had_a_say():
    with pytest.raises(ValueError, match="anyone could write"):
        Pattern("{}is locked")
    assert [Phrase("is locked").match(kind("it is locked")) for kind in (str, OwnWords)] == [None, {}]


_VALUE = re.compile(r"%[-.\d]*[srdf]")
_FOREIGN = re.compile(
    r"(?:\b|_)(?:e|exc|err|error|summary|reason|text|content|preview|prompt|query|command|subject|title|transcript)\b"
    r"|user_name|display_name|username"
)


def logged_formats(engine):
    """Each format that is logged at INFO or above, with the places of the values that outsiders can have a say in."""
    for file, code in sources_of(engine).items():
        for call in ast.walk(ast.parse(file.read_bytes())) if "logger." in code else ():
            level = getattr(getattr(call, "func", None), "attr", "")
            if level in ("info", "warning", "error", "exception") and call.args:
                text, *values = call.args
                if isinstance(text, ast.Constant) and not str(text.value).startswith("%"):
                    yield str(text.value), [at for at, each in enumerate(values) if _FOREIGN.search(ast.unparse(each))]


def filled(text, place=None, words=""):
    places = itertools.count()

    def value(found):
        filler = words if next(places) == place else "x"
        return {"s": filler, "r": repr(filler)}.get(found[0][-1], "1")

    return _VALUE.sub(value, text)


@pytest.mark.slow
@both_engines
def test_no_value_of_any_line_in_the_engines_source_makes_it_fit_another_lines_pattern(engine):
    lines = {(text, place): filled(text) for text, places in logged_formats(engine) for place in places}
    assert len(lines) > 500
    forged = set()
    for pattern in ALL - {
        *memory.IN_OWN_WORDS,
        *memory.HARMLESS,
        memory.BAD_CALL,
    }:  # those are asked only of known speakers
        opening = pattern.text.partition("{")[0]
        tails = [
            f"{lead}{'x'.join(pattern.literals[at:])}x" for at in range(len(pattern.literals)) for lead in ("", "x")
        ]
        for (text, place), line in lines.items():
            if line.startswith(opening) and pattern.match(line) is None:
                fitting = (tail for tail in tails if pattern.match(filled(text, place, tail)) is not None)
                forged.update((pattern.text, text) for _ in fitting)
    assert forged == set()
