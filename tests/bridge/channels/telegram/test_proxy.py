"""Telegram behind a real proxy. The Bot API's own address is a closed port, as if it were blocked."""

import sys

import pytest
import yaml

from bridge.channels.telegram.account import TOKEN_VARIABLE, find_account
from bridge.channels.telegram.checks import check_telegram
from bridge.settings import settings_from
from exporter.base.errors import SetupError
from exporter.sdk.checkup import Level
from tests.support.programs import Process, clean_env, free_port, run_bridge
from tests.support.telegram import OWN_TOKEN, TOKEN
from tests.support.telegram_chats import USER

PASSWORD = "hush-hush"


@pytest.fixture
def proxy(telegram):
    """`user:password@host:port` of a proxy that speaks HTTP and SOCKS5, and alone can reach the stand-in."""
    port = free_port()
    listen, onward = f"http+socks5://127.0.0.1:{port}#me:{PASSWORD}", f"tunnel://127.0.0.1:{telegram.port}"
    with Process([sys.executable, "-m", "pproxy", "-l", listen, "-r", onward], env=clean_env()) as process:
        process.wait_for_port(port)
        yield f"me:{PASSWORD}@127.0.0.1:{port}"


def settings_of(home, dotenv="", config=None, **telegram):
    (home / ".env").write_text(f"TELEGRAM_BOT_TOKEN={TOKEN}\nTELEGRAM_HOME_CHANNEL={USER}\n{dotenv}\n")
    (home / "config.yaml").write_text(yaml.safe_dump(config or {}))
    return settings_from({"exporter": {"home": home}, "bridge": {"telegram": {"use_hermes_bot": True, **telegram}}})


def blocked():
    return f"http://127.0.0.1:{free_port()}"


@pytest.mark.slow
def test_with_hermes_bot_the_screen_goes_through_hermes_proxy(telegram, proxy, tmp_path):
    settings_of(tmp_path, f"TELEGRAM_PROXY=socks://{proxy}")
    flags = ("--home", tmp_path, "--use-hermes-bot", "--log-level", "debug")
    done = run_bridge("once", *flags, env={"HERMES_BRIDGE_TELEGRAM_API_URL": blocked()})
    assert telegram.chat.pinned, done.stderr
    assert PASSWORD not in done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_doctor_passes_through_a_proxy_and_names_a_wrong_password(proxy, tmp_path, scheme):
    def check(address):
        config = {"telegram": {"proxy_url": f"{scheme}://{address}"}}
        return check_telegram(settings_of(tmp_path, config=config, api_url=blocked()))

    [failure] = check(proxy.replace(PASSWORD, "wrong-word"))
    assert "the proxy refused its password" in failure.text and "`telegram.proxy_url`" in failure.text
    assert "wrong-word" not in failure.text
    assert {finding.level for finding in check(proxy)} == {Level.PASSED}


def test_doctor_says_which_way_to_telegram_is_closed(tmp_path, monkeypatch):
    def text(dotenv=""):
        [failure] = check_telegram(settings_of(tmp_path, dotenv, api_url=blocked()))
        return failure.text

    assert "the connection was refused; check the network" in text()
    dead_proxy = f"TELEGRAM_PROXY={blocked()}"
    assert "the connection was refused; check the proxy of TELEGRAM_PROXY in the Hermes .env" in text(dead_proxy)
    monkeypatch.setenv(TOKEN_VARIABLE, OWN_TOKEN)
    assert "Hermes goes through the proxy of TELEGRAM_PROXY" in text(dead_proxy)


IN_CONFIG = {"telegram": {"proxy_url": "http://config"}}


@pytest.mark.parametrize(
    ("dotenv", "config", "environment", "ours", "chosen"),
    [
        ("TELEGRAM_PROXY=http://dotenv", IN_CONFIG, {}, "SOCKS://ours:1", "socks5://ours:1"),
        ("TELEGRAM_PROXY=http://dotenv", IN_CONFIG, {"TELEGRAM_PROXY": "http://shell"}, None, "http://dotenv"),
        ("", IN_CONFIG, {"TELEGRAM_PROXY": "http://shell"}, None, "http://shell"),
        ("HTTPS_PROXY=http://generic", IN_CONFIG, {}, None, "http://config"),
        ("ALL_PROXY=socks5h://generic", {}, {}, None, "socks5h://generic"),
        ("", {}, {"HTTP_PROXY": "http://generic"}, None, "http://generic"),
        ("HTTPS_PROXY=http://generic", {"gateway": {"trust_env": False}}, {}, None, None),
        ("TELEGRAM_PROXY=http://dotenv\nNO_PROXY=localhost,.telegram.org", {}, {}, None, None),
        ("TELEGRAM_PROXY=http://dotenv", {}, {TOKEN_VARIABLE: TOKEN}, None, "http://dotenv"),
        ("TELEGRAM_PROXY=http://dotenv", {}, {TOKEN_VARIABLE: OWN_TOKEN}, None, None),
    ],
)
def test_the_proxy_is_chosen_in_the_engines_order(tmp_path, dotenv, config, environment, ours, chosen):
    proxy = find_account(settings_of(tmp_path, dotenv, config, proxy_url=ours), environment).proxy
    assert (proxy and proxy.url) == chosen


def test_a_proxy_that_is_no_url_is_named_without_its_password(tmp_path):
    with pytest.raises(SetupError, match=r"TELEGRAM_PROXY in the Hermes \.env must be a URL") as error:
        find_account(settings_of(tmp_path, f"TELEGRAM_PROXY=me:{PASSWORD}@host:1080"), {})
    assert PASSWORD not in str(error.value)
