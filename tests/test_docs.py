import re
import shutil

import pytest

from scripts.generate_docs import DOCS, pages
from tests.support.homes import copy_home
from tests.support.loopback import Canned, Response
from tests.support.programs import run_bridge

PAGES = sorted([DOCS.parent / "README.md", *DOCS.rglob("*.md")])


@pytest.mark.parametrize(("name", "text"), pages().items(), ids=pages())
def test_a_generated_page_is_up_to_date(name, text):
    assert (DOCS / name).read_text("utf-8") == text, "run `make docs`"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.+)", prose(target), re.MULTILINE)
    return anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_page_and_its_heading(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_every_page_that_the_code_or_the_stack_names_exists():
    root = DOCS.parent
    files = [root / "docker-compose.yml", *root.glob("deploy/**/*.y*ml"), *root.glob("deploy/*.sh")]
    files += [file for folder in ("exporter", "bridge", "grafana") for file in (root / folder).rglob("*.py")]
    named = {name for file in files for name in re.findall(r"\bdocs/[\w/-]+\.md[#\w-]*", file.read_text("utf-8"))}
    assert named
    assert [name for name in named if not leads_somewhere(root / "README.md", name)] == []


def test_the_readme_lists_every_page():
    readme = (DOCS.parent / "README.md").read_text("utf-8")
    assert [page.name for page in DOCS.rglob("*.md") if str(page.relative_to(DOCS.parent)) not in readme] == []


@pytest.fixture
def with_examples(tmp_path):
    """The environment of a copy of the product to which the examples in extending.md are added."""
    for package in ("exporter", "bridge"):
        shutil.copytree(DOCS.parent / package, tmp_path / package)
    page = (DOCS / "reference" / "extending.md").read_text("utf-8")
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(code)
    return {"PYTHONPATH": tmp_path}


@pytest.mark.slow
def test_the_worked_example_of_a_new_source_works(with_examples):
    assert "- Persona is missing" in run_bridge("demo", "soul_missing", env=with_examples).stdout


@pytest.mark.slow
def test_a_source_that_is_not_named_after_its_file_ends_the_start(with_examples, tmp_path):
    (tmp_path / "exporter/sources/soul.py").write_text(
        (tmp_path / "exporter/sources/soul.py").read_text().replace('Source("soul"', 'Source("sole"')
    )
    done = run_bridge("run", "--demo-if-no-home", env=with_examples)
    assert done.returncode and "`soul` calls itself `sole`" in done.stderr


@pytest.mark.slow
def test_the_worked_example_of_a_new_channel_works(with_examples, tmp_path):
    home = ("--home", copy_home("stores-0.19.0", tmp_path))
    with Canned(Response(200)) as hook:
        env = with_examples | {"HERMES_BRIDGE_HOOK_URL": f"{hook.url}/sesame", "HERMES_BRIDGE_ALERTS_AFTER": "0"}
        assert [run_bridge(command, *home, env=env).returncode for command in ("test-alert", "once", "once")] == [0] * 3
    test, alert = (request.body.decode() for request in hook.requests)
    assert "Test alert" in test and "Cron run failed" in alert
    assert "✓ Hook" in run_bridge("doctor", *home, env=env).stdout
    unit = run_bridge("service", "systemd", *home, env=env)
    assert "ExecStart" in unit.stdout and "sesame" not in unit.stdout + unit.stderr
