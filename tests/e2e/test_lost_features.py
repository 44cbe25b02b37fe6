"""A real gateway still answers, but without a feature: one alert, and one recovery."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from exporter.base.clock import HOUR, MINUTE
from exporter.sources import all_sources
from tests.support.gateway_engine import FORK, both_engines
from tests.support.loopback import LoopbackServer, Response
from tests.support.model import REPLY
from tests.support.owner import CANARY, LATER, Owner
from tests.support.programs import free_port
from tests.support.telegram_chats import USER

pytestmark = both_engines

_PICTURE = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
_BAD_SECRET_SOURCE = """
from agent.secret_sources.registry import register_source

def register(ctx):
    register_source(object())
"""
_BREAKS_BACKGROUND = f"""
import run_agent

def register(ctx):
    real = run_agent.AIAgent.run_conversation
    def run(self, *args, **options):
        assert not self.session_id.startswith("bg_"), "{CANARY}"
        return real(self, *args, **options)
    run_agent.AIAgent.run_conversation = run
"""


class Service(LoopbackServer):
    """Hears, speaks and sees as OpenAI does."""

    refuses = False

    def answer(self, request):
        if self.refuses:
            return Response(401, {"error": {"message": CANARY}})
        if request.path == "/v1/chat/completions":
            return Response(200, {"choices": [{"message": {"role": "assistant", "content": CANARY}}]})
        return Response(200, CANARY, "text/plain") if request.method == "POST" else Response(404)


@pytest.fixture(scope="module")
def service():
    with Service() as server:
        yield server


@pytest.fixture(scope="module")
def gateway(make_gateway, service):
    """Not started. Each test leaves it healthy for the next."""
    endpoint = {"base_url": f"{service.url}/v1", "api_key": "key"}
    config = {
        "plugins": {"enabled": ["later", "secrets", "background"]},
        "platform_toolsets": {"telegram": ["terminal", "memory", "tts", "vision", "file"]},
        "tools": {"tool_search": {"enabled": False}},
        "security": {"allow_private_urls": True},
        "stt": {"provider": "openai", "openai": endpoint},
        "tts": {"provider": "openai", "openai": endpoint},
        "auxiliary": {"vision": {"provider": "custom", "model": "eye", **endpoint}},
        "memory": {"write_approval": True, "nudge_interval": 0},
        "checkpoints": {"enabled": True},
    }
    dotenv = {"VOICE_TOOLS_OPENAI_KEY": "key", "STT_OPENAI_BASE_URL": endpoint["base_url"]}
    gateway = make_gateway(config=config, dotenv=dotenv, ports=[service.port])
    gateway.add_plugin("later", LATER)
    gateway.add_plugin("background", _BREAKS_BACKGROUND)
    return gateway


@pytest.fixture(scope="module")
def owner(gateway):
    """Blind to the sources that would take a clock far ahead for a frozen gateway."""
    others = [source.name for source in all_sources() if source.name not in ("tools", "errors", "turns")]
    with contextlib.closing(Owner(gateway, log_timezone="UTC", disabled=others)) as owner:
        yield owner


def failing(*features):
    return [("feature_failing", feature) for feature in features]


def look_at(image):
    return f'RUN @vision_analyze {{"image_url": "{image}", "question": "{CANARY}"}}'


def send(gateway, text=None, expect=REPLY, **fields):
    seen = len(gateway.telegram.sent)
    gateway.telegram.receive(text, **fields)
    gateway.wait_for(lambda: any(expect in sent for sent in gateway.telegram.sent[seen:]), "a reply")
    gateway.wait_for(lambda: gateway.state().get("active_agents") == 0, "the end of the turn")


def test_features_that_are_set_up_wrongly_and_a_shipped_plugin_that_is_damaged(gateway, owner, service, tmp_path):
    shipped = next(gateway.engine.python.parents[1].glob("lib/*/site-packages/plugins"))
    shutil.copytree(shipped, tmp_path / "plugins", ignore=shutil.ignore_patterns("dashboard"))
    (tmp_path / "plugins/web/exa/__init__.py").write_text(f"import {CANARY}")
    gateway.env["HERMES_BUNDLED_PLUGINS"] = str(tmp_path / "plugins")
    gateway.add_plugin("secrets", _BAD_SECRET_SOURCE)
    (gateway.home / "webhook_subscriptions.json").write_text(f'{{"{CANARY}": {{"secret": ""}}}}')
    sound = (gateway.home / "config.yaml").read_text()
    topics = [{"chat_id": USER, "topics": [{"name": "a", "thread_id": 5, "skill": CANARY}]}]
    gateway.configure(
        {
            "profile_routes": [{"name": CANARY}],
            "platforms": {
                "webhook": {"enabled": True, "extra": {"host": "127.0.0.1", "port": free_port()}},
                "telegram": {"extra": {"dm_topics": topics}},
            },
            "security": {
                "tirith_enabled": True,
                "tirith_path": f"/{CANARY}/tirith",
                "website_blocklist": {"enabled": True, "shared_files": [CANARY]},
            },
        }
    )
    gateway.start()
    send(gateway, f"RUN true {look_at(service.url)}", message_thread_id=5, is_topic_message=True)
    lost = failing("secret managers", "webhooks", "profile routes", "preloaded skills", "website blocklist")
    lost += failing("command scanning") if gateway.engine != FORK else []
    assert "Plugin did not load: web-exa" in owner.is_alerted(("plugin_failed", "web-exa"), *lost)

    del gateway.env["HERMES_BUNDLED_PLUGINS"]
    shutil.rmtree(gateway.home / "plugins/secrets")
    (gateway.home / "config.yaml").write_text(sound)
    gateway.restart()
    owner.is_relieved()


def test_pictures_that_cannot_be_had_and_empty_calls_raise_nothing(gateway, owner, service):
    gateway.running or gateway.start()
    mistakes = [look_at(image) for image in ("/absent.png", f"{service.url}/gone.png", gateway.home / "SOUL.md")]
    for _ in range(2):
        owner.let_pass(2 * MINUTE)
        gateway.ask(" ".join([*mistakes, 'RUN @text_to_speech {"text": ""}']))
    owner.is_left_alone()


def test_a_service_that_refuses_to_hear_and_see(gateway, owner, service):
    def use():
        owner.let_pass(2 * MINUTE)
        gateway.ask(look_at(_PICTURE))
        send(gateway, voice={"file_id": "a.ogg", "file_unique_id": "a", "duration": 1, "file_size": 9})

    gateway.running or gateway.start()
    service.refuses = True
    use()
    owner.is_left_alone()
    use()
    service.refuses = False
    assert "Feature is not working" in owner.is_alerted(*failing("seeing images", "voice messages"))
    use()
    owner.is_relieved()


def test_features_that_log_no_success_end_an_hour_after_they_failed(gateway, owner, tmp_path):
    gateway.running or gateway.start()
    (gateway.home / "pending").write_text("")
    (gateway.home / "checkpoints/store").mkdir(parents=True)
    (gateway.home / "checkpoints/store/HEAD").write_text(CANARY)
    (tmp_path / "a.pdf").write_text(CANARY)
    gateway.telegram.fail["sendDocument"] = (400, CANARY)
    gateway.model.reply = f"{REPLY} MEDIA:{tmp_path}/a.pdf"
    for number in range(3):
        owner.is_left_alone()
        owner.let_pass(2 * MINUTE)
        write = f'RUN @write_file {{"path": "{tmp_path}/{number}", "content": "a"}}'
        remember = f'RUN @memory {{"action": "add", "target": "memory", "content": "{number}"}}'
        gateway.ask(f"{write} {remember}", expect="deliver")
        gateway.ask("/bg hello" if gateway.engine == FORK else "/background hello", expect="failed")
    lost = failing("sending files", "learning", "background work")
    lost += failing("checkpoints") if gateway.engine == FORK else []  # the gateway of 0.19 takes none
    owner.is_alerted(*lost)
    owner.clock.ahead += HOUR
    owner.is_relieved()
    gateway.kill()  # a polite stop can wait for ever on the background work that was broken


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="only root can give a file away")
def test_folders_that_root_has_closed_to_a_gateway_of_another_user(make_gateway):
    remember = f'RUN @memory {{"action": "add", "target": "memory", "content": "{CANARY}"}}'
    with tempfile.TemporaryDirectory() as folder, make_gateway(Path(folder, "hermes")) as gateway:
        gateway.engine.env(gateway.home)
        for path in (Path(folder), *Path(folder).rglob("*")):
            os.chown(path, 1234, 1234)
        # It may still read everything, since the engine can be installed in root's own folder.
        reads = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
        gateway.wrapper = ["setpriv", "--reuid=1234", "--regid=1234", "--clear-groups", *reads]
        gateway.start()
        with contextlib.closing(Owner(gateway)) as owner:
            owner.is_left_alone()
            os.chown(gateway.home / "memories", 0, 0)
            gateway.ask(remember)
            assert not (gateway.home / "memories/MEMORY.md").exists()
            assert "chown" in owner.is_alerted(("file_unreadable", "memories"))
            os.chown(gateway.home / "memories", 1234, 1234)
            gateway.ask(remember)
            assert CANARY in (gateway.home / "memories/MEMORY.md").read_text()
            owner.is_relieved()
