"""The package as users get it: installed outside the checkout, with nothing of the checkout on the path."""

import re
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.support.homes import copy_home
from tests.support.programs import Process, clean_env
from tests.support.tools import OUTSIDE_ENV, ROOT, tool


def run(*command, env=OUTSIDE_ENV, cwd=None):
    done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, so that changes not yet committed are tested too."""
    folder = tmp_path_factory.mktemp("install") / "repository"
    shutil.copytree(
        ROOT, folder, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", ".hypothesis", "build", "tests")
    )
    git = (tool("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for step in (("init",), ("add", "."), ("commit", "-m", "Test")):
        run(*git, *step, env=clean_env())
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_bridge_pins_a_message_and_serves_its_page(source, repository, telegram, tmp_path):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
        [requirement] = tmp_path.glob("*.whl")
    programs = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", "--without-pip", programs.parent)
    pip = (sys.executable, "-m", "pip", "--python", programs / "python")
    run(*pip, "install", "--no-compile", "--constraint", ROOT / "requirements-dev.lock", requirement)

    home = copy_home("gateway-0.19.0", tmp_path, state="stopped")
    env = clean_env(telegram.env | {"PYTHONPATH": None, "HERMES_HOME": home})
    run(programs / "hermes-bridge", "once", env=env, cwd=tmp_path)
    assert telegram.chat.pinned.top_line.startswith("🔴 Critical")
    assert 'hermes_gateway_up{profile="default"} 0' in run(
        programs / "hermes-exporter", "--once", env=env, cwd=tmp_path
    )
    with (
        Process([programs / "hermes-bridge", "demo", "--serve"], env=env, cwd=tmp_path) as demo,
        httpx.Client() as client,
    ):
        base, code = demo.wait_for(lambda: re.search(r"(http://\S+/)sign-in#(\S+)\n", demo.output), "a link").groups()
        assert (
            "price-watch" in client.post(f"{base}sign-in", data={"code": code}, follow_redirects=True, timeout=60).text
        )
        assert {client.get(base + file).status_code for file in ("page.css", "page.js", "icon.svg")} == {200}
