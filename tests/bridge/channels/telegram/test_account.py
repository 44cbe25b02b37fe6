import asyncio
import subprocess
import sys

import pytest

from bridge.channels.telegram.account import TOKEN_VARIABLE, BotAccount, ChatPlace, find_account
from bridge.channels.telegram.causes import BotRefused
from bridge.channels.telegram.client import BotApi
from bridge.settings import settings_from
from exporter.base.errors import SetupError
from tests.support.programs import clean_env, free_port, run_bridge
from tests.support.telegram import TOKEN

AGENTS_BOT = "TELEGRAM_BOT_TOKEN=42:agent\n"


def account_of(home, dotenv="", config="", environment=None, profiles=None, **telegram):
    (home / ".env").write_text(dotenv)
    (home / "config.yaml").write_text(config)
    exporter = {"home": str(home)} | ({"profiles": profiles} if profiles else {})
    return find_account(settings_from({"exporter": exporter, "bridge": {"telegram": telegram}}), environment or {})


def test_the_agents_bot_is_not_used_unasked(tmp_path):
    assert account_of(tmp_path, AGENTS_BOT + "TELEGRAM_HOME_CHANNEL=5") is None


def test_the_variable_beats_the_token_file_which_beats_the_agents_bot(tmp_path):
    (tmp_path / "token").write_text("7:file\r\n", encoding="utf-8-sig")
    both = {"chat_id": "5", "use_hermes_bot": True, "token_file": str(tmp_path / "token")}
    assert account_of(tmp_path, AGENTS_BOT, environment={TOKEN_VARIABLE: "9:variable\n"}, **both).token == "9:variable"
    assert account_of(tmp_path, AGENTS_BOT, **both).token == "7:file"
    assert account_of(tmp_path, AGENTS_BOT, chat_id="5", use_hermes_bot=True).token == "42:agent"


def test_the_flag_beats_the_variable(tmp_path, telegram):
    (tmp_path / ".env").write_text(f"TELEGRAM_BOT_TOKEN={TOKEN}")
    done = run_bridge("once", "--use-hermes-bot", "--home", tmp_path, env=telegram.env | {TOKEN_VARIABLE: "9:unknown"})
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("dotenv", "config", "expected"),
    [
        ("TELEGRAM_HOME_CHANNEL=-100\nTELEGRAM_HOME_CHANNEL_THREAD_ID=7\nTELEGRAM_ALLOWED_USERS=5", "", ("-100", 7)),
        ("export TELEGRAM_HOME_CHANNEL='-100'\nTELEGRAM_HOME_CHANNEL_THREAD_ID=", "", ("-100", None)),
        ("TELEGRAM_HOME_CHANNEL=-100\nTELEGRAM_HOME_CHANNEL_THREAD_ID=1", "", ("-100", None)),
        ("", "platforms: {telegram: {home_channel: {chat_id: '-100', thread_id: '7'}}}", ("-100", 7)),
        (
            "TELEGRAM_HOME_CHANNEL=5",
            "platforms: {telegram: {home_channel: {chat_id: -100, thread_id: 7}}}",
            ("5", None),
        ),
        ("", "TELEGRAM_HOME_CHANNEL: -100", ("-100", None)),
        ("TELEGRAM_ALLOWED_USERS= 5, ", "not: [yaml", ("5", None)),
        ("", "telegram: {allow_from: [5]}", ("5", None)),
    ],
)
def test_the_chat_is_the_home_channel_else_the_only_user(tmp_path, dotenv, config, expected):
    account = account_of(tmp_path, AGENTS_BOT + dotenv, config, use_hermes_bot=True)
    assert account.status == account.alerts == ChatPlace(*expected)


def test_a_chat_in_the_settings_does_not_inherit_the_home_channels_topic(tmp_path):
    dotenv = AGENTS_BOT + "TELEGRAM_HOME_CHANNEL=-100\nTELEGRAM_HOME_CHANNEL_THREAD_ID=7"
    assert account_of(tmp_path, dotenv, use_hermes_bot=True, chat_id="5").status == ChatPlace("5")


def test_a_bridge_for_one_profile_takes_that_profiles_bot(tmp_path):
    (tmp_path / "profiles/studio").mkdir(parents=True)
    (tmp_path / "profiles/studio/.env").write_text("TELEGRAM_BOT_TOKEN=43:studio\nTELEGRAM_HOME_CHANNEL=6")
    account = account_of(tmp_path, AGENTS_BOT + "TELEGRAM_HOME_CHANNEL=5", profiles=["studio"], use_hermes_bot=True)
    assert (account.token, account.status) == ("43:studio", ChatPlace("6"))


@pytest.mark.parametrize("users", ["", "5,6", "*"])
def test_with_no_chat_to_be_found_it_says_how_to_get_one(tmp_path, users):
    with pytest.raises(SetupError, match=r"/sethome.*press Start"):
        account_of(tmp_path, f"{AGENTS_BOT}TELEGRAM_ALLOWED_USERS={users}", use_hermes_bot=True)


def test_an_agent_with_no_bot_is_named_as_the_cause(tmp_path):
    with pytest.raises(SetupError, match="has no TELEGRAM_BOT_TOKEN"):
        account_of(tmp_path, use_hermes_bot=True)


@pytest.mark.parametrize("token", ["hunter2", "42:hunter2\nmore", "42:hunter2/getUpdates?"])
def test_a_malformed_token_is_refused_without_being_quoted(tmp_path, token):
    with pytest.raises(SetupError, match="does not hold a bot token") as error:
        account_of(tmp_path, environment={TOKEN_VARIABLE: token}, chat_id="5")
    assert "hunter2" not in str(error.value)


def test_importing_the_package_does_not_load_the_library():
    code = "import sys, bridge.channels.telegram, bridge.cli.commands.check; print('telegram' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], env=clean_env(), text=True) == "False\n"


def test_a_socks_proxy_needs_nothing_installed_by_hand(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{free_port()}")
    api = BotApi(BotAccount(TOKEN, "https://telegram.invalid", ChatPlace("1"), ChatPlace("1"), ""))
    with pytest.raises(BotRefused, match="network"):
        asyncio.run(api.username())
