import re
import stat
from pathlib import Path

import pytest
import yaml

from exporter.plugin.record import Options
from tests.support.image import in_build_context, instructions
from tests.support.stack import Checkout
from tests.support.telegram import TOKEN
from tests.support.tools import ROOT


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("homes") / "my hermes #1"
    folder.mkdir()
    return folder


@pytest.fixture(scope="module")
def ready(tmp_path_factory, home):
    checkout = Checkout(tmp_path_factory.mktemp("ready"))
    done = checkout.setup(home, token=f" {TOKEN}\r\n", zone="Asia/Kolkata")
    assert done.returncode == 0, done.stderr
    assert TOKEN not in done.stdout + done.stderr
    return checkout


@pytest.fixture(scope="module")
def services(ready):
    return ready.config()["services"]


def secrets(checkout):
    names = ("alertmanager-password", "alertmanager-token", "grafana-password", "metrics-token")
    return {name: checkout.secret(name) for name in names}


def test_before_the_setup_step_compose_refuses_and_names_it(tmp_path):
    done = Checkout(tmp_path).compose("config", "-q")
    assert done.returncode != 0
    assert "sh deploy/setup.sh" in done.stderr


@pytest.mark.parametrize("name", ["exporter", "bridge"])
def test_the_home_is_mounted_read_only_and_read_as_its_owner_in_its_zone(services, home, name):
    service = services[name]
    [mount] = (volume for volume in service["volumes"] if volume["target"] == "/hermes")
    assert (mount["source"], mount["read_only"]) == (str(home), True)
    assert service["user"] == f"{home.stat().st_uid}:{home.stat().st_gid}"
    assert service["environment"]["TZ"] == "Asia/Kolkata"


def test_only_the_bridge_gets_the_bot_token(services):
    assert [name for name, service in services.items() if TOKEN in str(service)] == ["bridge"]
    assert services["bridge"]["environment"]["HERMES_BRIDGE_TELEGRAM_TOKEN"] == TOKEN


def test_every_service_is_checked_restarted_and_keeps_its_data(services):
    assert set(services) == {"exporter", "bridge", "prometheus", "alertmanager", "grafana"}
    for service in services.values():
        assert service["healthcheck"]["test"][0] == "CMD"
        assert service["restart"] == "unless-stopped"
        assert [volume["type"] for volume in service["volumes"]].count("volume") == 1


def test_ports_are_published_on_loopback_only(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}


def test_the_bridge_is_published_where_the_plugin_looks_for_it(services):
    [port] = services["bridge"]["ports"]
    assert f"{port['host_ip']}:{port['published']}" == Options().bridge


def test_images_are_pinned_to_a_release(services):
    base = instructions()[0][1].split()[0]
    for image in [base, *(service["image"] for service in services.values() if "build" not in service)]:
        assert re.search(r":v?\d+\.\d+\.\d+", image), image


def test_all_that_is_mounted_exists_and_is_read_only(ready, services):
    binds = [volume for service in services.values() for volume in service["volumes"] if volume["type"] == "bind"]
    assert [bind for bind in binds if not (Path(bind["source"]).is_dir() and bind["read_only"])] == []
    assert all(Path(secret["file"]).is_file() for secret in ready.config()["secrets"].values())


def test_grafana_is_pointed_at_the_stacks_prometheus_and_dashboards(services):
    grafana = services["grafana"]
    mounts = {volume["target"]: Path(volume["source"]) for volume in grafana["volumes"]}
    [provider] = yaml.safe_load((mounts["/etc/grafana/provisioning/dashboards"] / "hermes.yml").read_text())[
        "providers"
    ]
    first = Path(grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert (mounts[provider["options"]["path"]] / first.relative_to(provider["options"]["path"])).is_file()
    sources = yaml.safe_load((mounts["/etc/grafana/provisioning/datasources"] / "prometheus.yml").read_text())
    [source] = sources["datasources"]
    scraping = yaml.safe_load((ROOT / "deploy" / "prometheus" / "prometheus.yml").read_text())["global"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    assert source["jsonData"]["timeInterval"] == scraping["scrape_interval"]
    [secret] = grafana["secrets"]
    assert grafana["environment"]["GF_SECURITY_ADMIN_PASSWORD__FILE"] == f"/run/secrets/{secret['source']}"


def test_secrets_are_new_on_each_machine_private_and_outside_the_image(ready, tmp_path, home):
    other = Checkout(tmp_path)
    other.setup(home, token=TOKEN)
    made = [*secrets(ready).values(), *secrets(other).values()]
    assert len(set(made)) == 8
    assert all(re.fullmatch(r"[0-9a-f]{48}", secret) for secret in made)
    for name, mode in {".env": 0o600, "deploy/secrets": 0o700}.items():
        assert stat.S_IMODE((ready.path / name).stat().st_mode) == mode
        assert not in_build_context(name)


def test_a_second_setup_keeps_the_secrets_and_your_edits(tmp_path, home):
    checkout = Checkout(tmp_path)
    checkout.setup(home, token=TOKEN)
    checkout.edit(".env", "CHAT_ID=", "CHAT_ID=42")
    before = secrets(checkout)
    assert checkout.setup(home).returncode == 0
    assert secrets(checkout) == before
    assert checkout.config()["services"]["bridge"]["environment"]["HERMES_BRIDGE_TELEGRAM_CHAT_ID"] == "42"


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"token": ""}, "--use-hermes-bot"),
        ({"token": "hunter2"}, "not a bot token"),
        ({"zone": "CET-1CEST,M3.5.0"}, "TZ=Area/City"),
        ({"home": "missing"}, "HERMES_HOME=DIR"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, home, change, advice):
    checkout = Checkout(tmp_path)
    done = checkout.setup(**{"home": home, "token": TOKEN} | change)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert advice in line
    assert "hunter2" not in line
    assert not (checkout.path / ".env").exists()


def test_a_proxy_reaches_the_bridge_and_never_stands_between_the_services(tmp_path, home):
    checkout = Checkout(tmp_path)
    checkout.setup(home, token=TOKEN)
    checkout.edit(
        ".env", "PROXY_URL=", "PROXY_URL=socks5://me:pw@proxy:1\nTELEGRAM_PROXY=http://a:1\nALL_PROXY=http://b:1"
    )
    services = checkout.config()["services"]
    passed = services["bridge"]["environment"]
    assert (passed["TELEGRAM_PROXY"], passed["ALL_PROXY"]) == ("http://a:1", "http://b:1")
    assert [name for name, service in services.items() if "me:pw" in str(service)] == ["bridge"]
    assert "exporter" in passed["NO_PROXY"].split(",")


def test_the_manuals_override_shares_the_hosts_name_with_its_processes(tmp_path, home):
    checkout = Checkout(tmp_path)
    checkout.setup(home, token=TOKEN)
    [override] = re.findall(r"```yaml\n(services:.*?)```", (ROOT / "docs" / "compose.md").read_text(), re.DOTALL)
    (checkout.path / "docker-compose.override.yml").write_text(override)
    exporter = checkout.config()["services"]["exporter"]
    assert (exporter["pid"], exporter["uts"]) == ("host", "host")


def test_the_single_service_needs_no_token_yet_and_reads_the_home_as_its_owner(tmp_path, home):
    checkout = Checkout(tmp_path)
    assert "hermes-bridge setup" in checkout.setup(home, "--single").stdout
    [service] = checkout.config()["services"].values()
    assert (service["command"], service["user"]) == (
        ["hermes-bridge", "run"],
        f"{home.stat().st_uid}:{home.stat().st_gid}",
    )
    assert [(each["source"], each.get("read_only")) for each in service["volumes"]] == [
        (str(home), True),
        ("state", None),
    ]
    assert not (checkout.path / "deploy/secrets").exists()
