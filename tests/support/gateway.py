"""A real Hermes gateway between a stand-in model and a stand-in Telegram.

def test_something(gateway):                 # one running gateway for the whole test module
    gateway.ask("hello")                     # returns the reply, once the turn has ended
    gateway.ask("RUN sleep 1")               # see model.py; gateway.model and gateway.telegram can fail and hang
    gateway.run_cron_job(gateway.add_cron_job("nightly", script="exit 1"))
    gateway.cli("kanban", "list").stdout
    gateway.kill(); gateway.start()          # also stop() and restart()
    run_exporter("--once", "--home", gateway.home)

@pytest.fixture(scope="module")
def gateway(make_gateway):                   # with settings of its own, or with work before the start
    gateway = make_gateway(config={"plugins": {"enabled": ["x"]}}, env={...}, dotenv={...})
    gateway.start()
    return gateway

The bot's token and chat are in the home's .env, and are those of the `telegram` fixture.
"""

import contextlib
import json
import signal

import yaml

from tests.support.gateway_engine import OFFICIAL
from tests.support.gateway_network import Isolation
from tests.support.gateway_telegram import GatewayTelegram
from tests.support.model import MODEL, REPLY, FakeModel
from tests.support.programs import Process
from tests.support.telegram import TOKEN
from tests.support.telegram_chats import USER

_BOT = {"TELEGRAM_BOT_TOKEN": TOKEN, "TELEGRAM_ALLOWED_USERS": USER, "TELEGRAM_HOME_CHANNEL": USER}


def base_config(model, telegram):
    endpoint = {"provider": "custom", "default": MODEL, "base_url": f"{model.url}/v1", "api_key": "mock-key"}
    return {
        "model": endpoint | {"context_length": 128000},
        "platforms": {"telegram": {"enabled": True, "extra": {"base_url": f"{telegram.url}/bot"}}},
        "platform_toolsets": {"telegram": ["terminal", "memory"], "cron": ["terminal"]},
        "agent": {"api_max_retries": 1},
        "approvals": {"mode": "manual"},
        "security": {"tirith_enabled": False},
    }


class Gateway:
    """`config` is merged into config.yaml, `dotenv` into .env (None removes a line). `ports` are further stand-ins'."""

    def __init__(self, home, engine=OFFICIAL, *, config=None, env=None, dotenv=None, ports=()):
        self.home, self.engine, self.env = home, engine, dict(env or {})
        self.process = None
        self.own_ports = []  # those that it listens on, and may call itself
        self.wrapper = []  # a command that runs it
        self._cleanup = contextlib.ExitStack()
        self.model = self._cleanup.enter_context(FakeModel())
        self.telegram = self._cleanup.enter_context(GatewayTelegram())
        self.ports = [self.model.port, self.telegram.port, *ports]
        home.mkdir(parents=True, exist_ok=True)
        lines = [f"{name}={value}\n" for name, value in (_BOT | (dotenv or {})).items() if value is not None]
        (home / ".env").write_text("".join(lines))
        (home / "config.yaml").write_text(yaml.safe_dump(_merged(base_config(self.model, self.telegram), config or {})))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def configure(self, config):
        """Merge into config.yaml. Most settings need a restart."""
        file = self.home / "config.yaml"
        file.write_text(yaml.safe_dump(_merged(yaml.safe_load(file.read_text()), config)))

    def add_plugin(self, name, code, manifest=""):
        """It still has to be enabled. With `manifest=None` it has none."""
        folder = self.home / "plugins" / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "__init__.py").write_text(code)
        if manifest is not None:
            (folder / "plugin.yaml").write_text(manifest or f"name: {name}")

    @property
    def running(self):
        return self.process is not None and self.process.running

    @property
    def pid(self):
        return self.process.pid

    def state(self):
        try:
            return json.loads((self.home / "gateway_state.json").read_text())
        except (OSError, ValueError):
            return {}

    def start(self, *, wait=True, telegram=True, replace=False):
        """With `telegram=False` it does not wait for the first poll."""
        assert replace or not self.running, "the gateway is already running"
        calls_before = len(self.telegram.calls)
        isolation = self._cleanup.enter_context(Isolation(self.ports, own_ports=self.own_ports))
        words = ["-m", "hermes_cli.main", "gateway", "run", *(["--replace"] if replace else [])]
        command = isolation.command([*self.wrapper, self.engine.python, *words])
        env = self.engine.env(self.home) | self.env | isolation.env
        self.process = self._cleanup.enter_context(Process(command, env=env, cwd=env["HOME"], pass_fds=isolation.fds))

        def is_ready():
            state = self.state()
            polling = not telegram or ("getUpdates", 200) in self.telegram.calls[calls_before:]
            return polling and state.get("pid") == self.pid and state.get("gateway_state") == "running"

        if wait:
            self.wait_for(is_ready, "a running gateway")

    def stop(self, number=signal.SIGINT):
        """SIGINT is a stop on purpose. After SIGTERM the state file still says `running`."""
        return self.process.stop(number)

    def kill(self):
        return self.process.kill()

    def restart(self):
        self.stop()
        self.start()

    def wait_for(self, probe, what, timeout=180):
        return self.process.wait_for(probe, what, timeout=timeout)

    def say(self, text):
        """Deliver a message from the allowed user, and do not wait."""
        self.telegram.receive(text)

    def ask(self, text, expect=REPLY, until_idle=True):
        """A gateway never says that it is idle if a cron job was running when the turn ended."""
        seen = len(self.telegram.sent)
        self.say(text)
        reply = self.wait_for(lambda: next((t for t in self.telegram.sent[seen:] if expect in t), None), "a reply")
        self.wait_for(lambda: not until_idle or self.state().get("active_agents") == 0, "the end of the turn")
        return reply

    def cli(self, *args):
        """Run `hermes ARGS` on the same home."""
        return self.engine.cli(self.home, *args, env=self.env, ports=self.ports)

    def run_python(self, code):
        return self.engine.run_python(code, self.home, env=self.env, ports=self.ports)

    def add_cron_job(self, name, *, prompt="hello", script=None, schedule="every 1h", deliver="local"):
        """Return the id of a new job. With `script` (shell text) it runs without the model."""
        job = {"name": name, "prompt": prompt, "schedule": schedule, "deliver": deliver}
        if script is not None:
            folder = self.home / "scripts"
            folder.mkdir(exist_ok=True)
            file = folder / f"job-{len(list(folder.iterdir()))}.sh"
            file.write_text(f"{script}\n")
            job |= {"script": file.name, "no_agent": True}
        return self.run_python(f"from cron.jobs import create_job; print(create_job(**{job!r})['id'])").split()[-1]

    def run_cron_job(self, job_id):
        """Run a job now through the engine's scheduler, sparing the minute to the gateway's tick. Returns the job."""
        # If the gateway's own tick gets there first, ours finds nothing due: so wait for the run, whoever makes it.
        printed = self.run_python(f"""
            import json, os, time
            from cron import jobs, scheduler
            before = jobs.trigger_job({job_id!r}).get("last_run_at")
            while (job := jobs.get_job({job_id!r})) and job.get("last_run_at") == before:
                scheduler.tick(verbose=False) or time.sleep(0.2)
            print(json.dumps(job), flush=True)
            os._exit(0)  # after a model call, an exit handler of 0.22 never returns
        """)
        return json.loads(printed.splitlines()[-1])


def _merged(base, extra):
    nested = {key for key in extra if isinstance(extra[key], dict) and isinstance(base.get(key), dict)}
    return base | extra | {key: _merged(base[key], extra[key]) for key in nested}
