import re
import shutil

import pytest

from scripts.generate_docs import DOCS, pages
from tests.support.programs import run_bridge

PAGES = sorted([DOCS.parent / "README.md", *DOCS.glob("*.md")])


@pytest.mark.parametrize(("name", "text"), pages().items(), ids=pages())
def test_a_generated_page_is_up_to_date(name, text):
    assert (DOCS / name).read_text("utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_between_pages_leads_somewhere(page):
    targets = re.findall(r'(?:\]\(|src=")(?!https?:|#)([^)#"]+)', page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (DOCS.parent / "README.md").read_text("utf-8")
    assert [page.name for page in DOCS.glob("*.md") if f"docs/{page.name}" not in readme] == []


def test_the_worked_example_of_a_new_source_works(tmp_path):
    for package in ("exporter", "bridge"):
        shutil.copytree(DOCS.parent / package, tmp_path / package)
    files = re.findall(r"```python\n# (\S+)\n(.*?)```", (DOCS / "architecture.md").read_text("utf-8"), re.DOTALL)
    for name, code in files:
        (tmp_path / name).write_text(code)
    assert "- Persona is missing" in run_bridge("demo", "soul_missing", env={"PYTHONPATH": tmp_path}).stdout
