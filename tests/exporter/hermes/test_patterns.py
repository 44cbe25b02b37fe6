"""An engine that rewords a line must fail a test, not blind us."""

import ast
import functools
import re

import pytest

from exporter.hermes.logpattern import TESTED, Pattern, first_match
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
        ("{}Job '{job}' failed", "⚠ Job 'a' failed", {"job": "a"}),
        ("{}is locked", "first line\nis locked", None),
        (r"retrying in {delay:\d+}", "retrying in 12.5s", {"delay": "12"}),
        (r"retrying in {delay:\d+}", "retrying in a while", None),
        ("No platforms (any).", "No platforms (any). Sorry", {}),
        ("{}a{}a{}a{}a{}b", "b" + "a" * 16_000, None),
    ],
    ids=range(8),
)
def test_a_pattern_reads_the_start_of_the_first_line(text, line, values):
    assert Pattern(text).match(line) == values


def test_the_first_pattern_that_fits_gives_the_meaning():
    meanings = {Pattern("{name} is back"): "up", Pattern("{name} is "): "down"}
    assert [first_match(meanings, line) for line in ("x is back", "x is gone", "x")] == [
        ("up", {"name": "x"}),
        ("down", {"name": "x"}),
        None,
    ]
