"""Writes the reference pages from the code's own declarations: `make docs`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from bridge.daemon.metrics import BRIDGE_METRICS
from bridge.screen.describe import general_hint
from bridge.screen.topics import rank
from bridge.settings import Settings
from exporter.model.issues import KINDS
from exporter.model.metrics import METRICS, Metric
from exporter.settings.fields import About
from exporter.settings.typed import every_setting
from exporter.sources import all_sources
from scripts import draw_alert, draw_message

DOCS = Path(__file__).parents[1] / "docs"
_NOTICE = "<!-- Written by `make docs` from the code. Edit the declarations, or scripts/pages/{}. -->\n"


def pages() -> dict[str, str]:
    bodies = {"metrics.md": _metrics(), "issues.md": _issues(), "settings.md": _settings()}
    return {**draw_message.pictures(), "alert.svg": draw_alert.picture()} | {
        f"reference/{name}": "\n".join(
            (_NOTICE.format(name), (Path(__file__).parent / "pages" / name).read_text("utf-8"), *body)
        )
        for name, body in bodies.items()
    }


def _table(heading: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield f"## {heading}\n"
    for row in (columns, ["---"] * len(columns), *rows):
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
    yield ""


def _metrics() -> Iterator[str]:
    def table(heading: str, metrics: Iterable[Metric]) -> Iterator[str]:
        rows = ((f"`{each.name}`", each.type, ", ".join(f"`{x}`" for x in each.labels), each.help) for each in metrics)
        return _table(heading, ("Metric", "Type", "Labels", "Meaning"), rows)

    sources = sorted((source.name for source in all_sources()), key=rank)
    declared = sorted(METRICS.values(), key=lambda metric: metric.name)
    own = [metric for metric in declared if metric.name.startswith("hermes_exporter_")]
    yield from table("Verdicts", (metric for metric in declared if not metric.source and metric not in own))
    for source in sources:
        yield from table(f"Source `{source}`", (metric for metric in declared if metric.source == source))
    yield from table("The exporter itself", own)
    yield from table("Served by the bridge", BRIDGE_METRICS)


def _issues() -> Iterator[str]:
    all_sources()
    for source in sorted({kind.source for kind in KINDS.values()}, key=lambda name: (rank(name), name)):
        yield {"any": "## Any source\n", "bridge": "## The bridge\n"}.get(source, f"## Source `{source}`\n")
        for kind in sorted((each for each in KINDS.values() if each.source == source), key=lambda each: each.name):
            subject = f", one per {kind.subject}" if kind.subject else ""
            yield f"### {kind.name}\n"
            yield f"**{kind.title}** ({kind.severity}{subject}). {kind.cost}\n"
            yield f"- Try first: {general_hint(kind.name)}\n- Raised when: {kind.rule}\n"


def _settings() -> Iterator[str]:
    def rows(key: str, about: About) -> Iterator[tuple[str, str, str]]:
        yield f"`{key}`", f"`{about.default}`" if about.default not in (None, "", "{}") else "", about.help
        for inner_key, inner in (
            every_setting(about.entry, f"{key}.NAME." if about.entry_name else f"{key}[].") if about.entry else ()
        ):
            yield from rows(inner_key, inner)

    for heading, prefix in (("Both programs", ""), ("`exporter`", "exporter."), ("`bridge`", "bridge.")):
        chosen = [
            (key, about) for key, about in every_setting(Settings) if "".join(key.partition(".")[:2]) == (prefix or key)
        ]
        listed = (row for key, about in chosen for row in rows(key.removeprefix(prefix), about))
        yield from _table(heading, ("Key", "Default", "Meaning"), listed)


if __name__ == "__main__":
    for page, text in pages().items():
        (DOCS / page).write_text(text, encoding="utf-8")
