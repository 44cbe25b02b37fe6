import json
import os

import pytest

from exporter.probes.plugin.files import plugin_folder
from tests.support.gateway_engine import both_engines
from tests.support.plugin import install, process_files, wait_for_status
from tests.support.programs import run_exporter

NO_HERMES = {"PATH": "/nonexistent"}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "hermes").mkdir()
    (tmp_path / "hermes" / "config.yaml").write_text("# mine\nmodel: x\n")
    return tmp_path / "hermes"


def test_with_no_hermes_command_install_prints_it_and_remove_leaves_the_home_as_it_was(home):
    done = run_exporter("plugin", "install", "--home", home, env=NO_HERMES)
    assert f"HERMES_HOME={home} hermes plugins enable hermes-exporter" in done.stdout
    assert (plugin_folder(home) / "plugin.yaml").exists()
    assert run_exporter("plugin", "remove", "--home", home, env=NO_HERMES).returncode == 0
    assert {path.name: path.read_text() for path in home.iterdir()} == {"config.yaml": "# mine\nmodel: x\n"}
    assert "not installed" in run_exporter("plugin", "remove", "--home", home).stdout


def test_a_second_install_keeps_the_totals_and_takes_the_new_flags(home):
    install(home, "--turn-cards", "--excerpts")
    folder = plugin_folder(home)
    (folder / "status").mkdir()
    (folder / "status" / "retired.json").touch()
    (folder / "older_module.py").touch()
    install(home)
    options = json.loads((folder / "options.json").read_text())
    assert (options["turn_cards"], options["excerpts"]) == (False, False)
    assert (folder / "status" / "retired.json").exists()
    assert not (folder / "older_module.py").exists()


def test_install_names_the_profiles_that_still_lack_the_plugin(home):
    install(home / "profiles" / "attic")
    (home / "profiles" / "studio").mkdir()
    (home / "profiles" / "studio" / "SOUL.md").touch()
    printed = run_exporter("plugin", "install", "--home", home, env=NO_HERMES).stdout
    assert [row.rpartition(" --home ")[2] for row in printed.splitlines() if "plugin install" in row] == [
        str(home / "profiles" / "studio")
    ]


def test_bad_input_gets_one_line(home):
    alone = run_exporter("plugin", "install", "--excerpts", "--home", home, env=NO_HERMES)
    (home / "plugins").touch()
    blocked = run_exporter("plugin", "install", "--home", home, env=NO_HERMES)
    for done, cause in ((alone, "add --turn-cards"), (blocked, "cannot write")):
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert cause in done.stderr


def test_the_plugin_belongs_to_the_homes_owner(home):
    if os.geteuid() == 0:
        os.chown(home, 1234, 1234)
    install(home)
    assert {path.stat().st_uid for path in (home / "plugins", *(home / "plugins").rglob("*"))} == {home.stat().st_uid}


@both_engines
@pytest.mark.parametrize(
    ("flags", "thread_id", "excerpt"),
    [
        ((), None, None),
        (("--turn-cards",), "9876543210", None),
        (("--turn-cards", "--excerpts"), "9876543210", "é" * 200),
    ],
    ids=["plain", "cards", "excerpts"],
)
def test_a_discord_turn_records_only_what_was_opted_into(engine, home, flags, thread_id, excerpt):
    (home / "config.yaml").write_text("plugins: {enabled: [hermes-exporter]}\n")
    install(home, *flags)
    engine.run_python(
        """
        from gateway.session_context import set_session_vars
        from hermes_cli import plugins
        plugins.discover_plugins()
        set_session_vars(platform="discord", thread_id="9876543210")
        plugins.invoke_hook("pre_llm_call", turn_id="a", platform="discord", user_message="é" * 200 + "beyond")
        plugins.discover_plugins(force=True)
        plugins.invoke_hook("pre_llm_call", turn_id="b", platform="telegram", user_message="beyond")
        for turn_id in "ab":
            plugins.invoke_hook("on_session_end", turn_id=turn_id, completed=True)
        """,
        home,
    )
    status = wait_for_status(home, lambda status: len(status.ended) == 2)
    found = [(turn.outcome, turn.discord_thread_id, turn.excerpt) for turn in status.ended]
    assert found == [("completed", thread_id, excerpt), ("completed", None, None)]
    (file,) = process_files(home)
    assert "beyond" not in file.read_text()
    assert ("9876543210" in file.read_text()) == bool(thread_id)
