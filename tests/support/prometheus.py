"""A real Prometheus and Alertmanager on loopback, and promtool. A config is a dict or YAML text.

with Prometheus(tmp_path, scrape_config([f"127.0.0.1:{port}"])) as prometheus:
    [series] = prometheus.wait_for_series("up == 1")
    assert series.labels["job"] == "hermes" and series.value == 1

with Alertmanager(tmp_path, config) as alertmanager:
    alertmanager.post_alerts([{"labels": {"alertname": "Down"}}])

assert promtool("check", "metrics", stdin=text).returncode == 0
"""

import subprocess
from typing import NamedTuple

import httpx
import yaml

from tests.support.programs import Process, clean_env, free_port
from tests.support.tools import tool


class Series(NamedTuple):
    labels: dict[str, str]
    value: float


def promtool(*args, stdin=None, cwd=None):
    """Run promtool. Its complaints are in `stdout`, whichever stream they came on."""
    command = [tool("promtool"), *map(str, args)]
    return subprocess.run(
        command, input=stdin or "", cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def scrape_config(targets, *, job="hermes", interval="1s"):
    return {
        "global": {"scrape_interval": interval, "scrape_timeout": interval, "evaluation_interval": interval},
        "scrape_configs": [{"job_name": job, "static_configs": [{"targets": list(targets)}]}],
    }


class _Server(Process):
    def __init__(self, program, folder, config, port, flags):
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / f"{program}-{self.port}.yml"
        file.write_text(config if isinstance(config, str) else yaml.safe_dump(config))
        command = [tool(program), f"--config.file={file}", f"--web.listen-address={self.address}", *flags]
        super().__init__(command, env=clean_env(), cwd=folder)
        try:
            self.wait_for(self._is_ready, f"{program} to be ready")
        except BaseException:
            self.close()
            raise

    def _is_ready(self):
        try:
            # 401 comes from a server that was given a web config with passwords.
            return self.request("GET", "/-/ready").status_code in (200, 401)
        except httpx.TransportError:
            return False

    def request(self, method, path, **options):
        return httpx.request(method, self.url + path, timeout=30, verify=False, trust_env=False, **options)


class Prometheus(_Server):
    """Its first scrape comes about five seconds after the start, whatever the interval."""

    def __init__(self, folder, config, *, port=None, flags=()):
        storage = f"--storage.tsdb.path={folder / 'prometheus-data'}"
        super().__init__("prometheus", folder, config, port, [storage, *flags])

    def query(self, expression, at=None):
        form = {"query": expression} | ({"time": at} if at else {})
        answer = self.request("POST", "/api/v1/query", data=form).json()
        assert answer["status"] == "success", f"{expression}: {answer}"
        result = answer["data"]["result"]
        if answer["data"]["resultType"] == "scalar":
            return [Series({}, float(result[1]))]
        return [Series(item["metric"], float(item["value"][1])) for item in result]

    def wait_for_series(self, expression, timeout=60):
        return self.wait_for(lambda: self.query(expression), expression, timeout=timeout)


class Alertmanager(_Server):
    def __init__(self, folder, config, *, port=None, flags=()):
        own = [f"--storage.path={folder / 'alertmanager-data'}", "--cluster.listen-address="]
        super().__init__("prometheus-alertmanager", folder, config, port, [*own, *flags])

    def post_alerts(self, alerts):
        self.request("POST", "/api/v2/alerts", json=alerts).raise_for_status()

    def alerts(self):
        return self.request("GET", "/api/v2/alerts").json()
