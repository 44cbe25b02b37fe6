"""The real ntfy server, on loopback.

with Ntfy(tmp_path) as ntfy:
    run_bridge("test-alert", env=ntfy.channel_env(tmp_path, when="fallback") | ntfy.dead_man_env(tmp_path))
    ntfy.messages()[0]["message"]           # what subscribers were given, in ntfy's own JSON
    ntfy.waiting()                          # what is scheduled
    ntfy.topic = "another"                  # a fresh start on a shared server
"""

import json
import time

import httpx

from tests.support.programs import Process, free_port
from tests.support.tools import ntfy_program


class Ntfy(Process):
    def __init__(self, folder, **options):
        """`options` are the server's, such as `auth_default_access="deny-all"`."""
        self.port, self.topic = free_port(), "hush-topic"
        self.url = f"http://127.0.0.1:{self.port}"
        options = {
            "listen_http": f"127.0.0.1:{self.port}",
            "base_url": self.url,
            "cache_file": folder / "ntfy.db",
            "attachment_cache_dir": folder / "attachments",
            "visitor_request_limit_exempt_hosts": "127.0.0.1",
        } | options
        (folder / "ntfy.yml").write_text("")
        env = {f"NTFY_{name.upper()}": str(value) for name, value in options.items() if value is not None}
        super().__init__([ntfy_program(), "serve", "--config", folder / "ntfy.yml"], env=env)
        self.wait_for_port(self.port)

    @property
    def apprise_url(self):
        return f"ntfy://127.0.0.1:{self.port}/{self.topic}"

    def channel_env(self, folder, when="always", name="ntfy"):
        (folder / f"{name}.url").write_text(f"{self.apprise_url}\n")
        channel = {"name": name, "url_file": str(folder / f"{name}.url"), "when": when}
        return {"HERMES_BRIDGE_CHANNELS": json.dumps([channel])}

    def dead_man_env(self, folder, after="30m"):
        file = folder / "dead-man.url"
        file.write_text(f"{self.url}/{self.topic}\n")
        return {"HERMES_BRIDGE_DEAD_MAN_NTFY_URL_FILE": str(file), "HERMES_BRIDGE_DEAD_MAN_AFTER": after}

    def messages(self, **query):
        polled = httpx.get(f"{self.url}/{self.topic}/json", params={"poll": 1, **query}).raise_for_status()
        return [each for each in map(json.loads, polled.text.splitlines()) if each["event"] == "message"]

    def waiting(self):
        return [each for each in self.messages(scheduled=1) if each["time"] > time.time()]
