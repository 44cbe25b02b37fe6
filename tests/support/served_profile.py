"""A named profile, with a bot and a model of its own, that the root's real gateway serves.

with ServedProfile("studio") as studio:
    gateway = make_gateway(config=MULTIPLEX, ports=studio.ports)
    studio.create(gateway)
    gateway.start()
    studio.ask("hello")
"""

import yaml

from tests.support.gateway import base_config
from tests.support.gateway_telegram import GatewayTelegram
from tests.support.model import REPLY, FakeModel
from tests.support.telegram_chats import USER

MULTIPLEX = {"gateway": {"multiplex_profiles": True}}
_TOKEN = "7000000002:" + "B" * 35


class ServedProfile:
    def __init__(self, name):
        self.name = name
        self.model, self.telegram = FakeModel(), GatewayTelegram()
        self.ports = [self.model.port, self.telegram.port]

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.model.__exit__(*failure)
        self.telegram.__exit__(*failure)

    def create(self, gateway, config=None):
        self.gateway, self.home = gateway, gateway.home / "profiles" / self.name
        gateway.cli("profile", "create", self.name, "--no-alias", "--no-skills")
        (self.home / "config.yaml").write_text(yaml.safe_dump(base_config(self.model, self.telegram) | (config or {})))
        bot = {"TELEGRAM_BOT_TOKEN": _TOKEN, "TELEGRAM_ALLOWED_USERS": USER, "TELEGRAM_HOME_CHANNEL": USER}
        (self.home / ".env").write_text("".join(f"{name}={value}\n" for name, value in bot.items()))

    def ask(self, text, expect=REPLY):
        seen = len(self.telegram.sent)
        self.telegram.receive(text)
        self.gateway.wait_for(lambda: any(expect in sent for sent in self.telegram.sent[seen:]), "a reply")
        self.gateway.wait_for(lambda: self.gateway.state().get("active_agents") == 0, "the end of the turn")
