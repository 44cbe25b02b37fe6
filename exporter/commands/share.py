"""`hermes-exporter share`."""

import asyncio
import ipaddress
import os
import secrets
import socket
from pathlib import Path
from urllib.parse import quote

import click

from exporter.base.addresses import Address
from exporter.base.errors import SetupError
from exporter.base.http_client import FetchFailed, fetch
from exporter.base.state_folder import Role, StateFolder
from exporter.collect.local import exporter_folder, watched_home
from exporter.console.commandline import common_flags, given_flags, named_file, start_with
from exporter.console.settings import default_file, load_as
from exporter.service.draft import Draft, replace_file, uninterrupted, update_secrets
from exporter.service.job import build_job
from exporter.service.manager import machines_manager, wait_until
from exporter.settings import values
from exporter.settings.schema import CommonSettings
from exporter.settings.secrets import read_secret
from exporter.settings.typed import variable_names

_TO_START, _TO_RELOAD = 60, 10


@click.command("share")
@common_flags
@click.option("--listen", "typed", metavar="HOST:PORT", required=True, help="A private address of this machine.")
@click.option("--behind-tls", metavar="URL", help="The https:// URL of your proxy in front of that address.")
@click.option("--no-service", is_flag=True, help="Only write the token and the settings.")
def command(typed: str, behind_tls: str | None, no_service: bool) -> int:
    """Let the bridge of another machine watch this one. It prints the line for `hermes-bridge add`."""
    settings, listen = start_with(CommonSettings), _address(typed)
    url = _url_for(listen, behind_tls)
    home, draft = watched_home(settings), Draft(named_file() or default_file(), CommonSettings)
    is_served = not StateFolder(exporter_folder(home, settings), "exporter", Role.DRY_RUN).held
    if not is_served or listen != settings.exporter.listen:
        _try_port(listen, may_be_ours=is_served)
    # One that is set may be Prometheus' too.
    file = settings.exporter.token_file
    token = read_secret(file, "exporter.token_file") if file else secrets.token_hex(16)
    if not (file and draft.get("exporter.token_file")):
        draft.set("exporter.token_file", str(file.absolute()) if file else draft.keep_secret("exporter.token", token))
    draft.set("exporter.listen", str(listen))
    if "exporter.home" in given_flags():
        draft.set("exporter.home", str(home.given.path))
    draft.write()
    _say(f"✓ Saved the settings in {draft.path}.")
    overruled = {name for key in draft.answered for name in variable_names(key)}
    is_up = no_service or _start(listen, token, overruled, is_served=is_served)
    if no_service:
        _say("! You chose no service, so keep `hermes-exporter` running yourself.")
    _say("\nOn the machine with the bridge, run `hermes-bridge add NAME` and paste this line. It is a secret.")
    click.echo(url.replace("://", f"://{quote(token, safe='')}@", 1))
    return int(not is_up)


def _say(text: str) -> None:
    click.echo(text, err=True)  # the line alone is output, so that it can be piped


def _address(typed: str) -> Address:
    try:
        return values.address(typed)
    except ValueError as error:
        raise SetupError(f"--listen must be {error}") from None


def _url_for(listen: Address, behind_tls: str | None) -> str:
    if behind_tls:
        if not behind_tls.startswith("https://") or len(behind_tls.split()) > 1 or "@" in behind_tls:
            raise SetupError("--behind-tls must be a URL that starts with https://, and has no login in it")
        return behind_tls.rstrip("/").removesuffix("/metrics") + "/metrics"
    try:
        found = [ipaddress.ip_address(each[4][0]) for each in socket.getaddrinfo(*listen)]
    except (OSError, ValueError):
        raise SetupError(f"{listen.host} is not found; give an IP address of this machine") from None
    if any(each.is_global or each.is_unspecified for each in found):
        raise SetupError(
            f"{listen.host} may be reached from the internet, where plain HTTP shows the token to all; "
            "use a private address, such as that of Tailscale or WireGuard, or add --behind-tls https://HOST"
        )
    return f"http://{listen}/metrics"


def _try_port(listen: Address, *, may_be_ours: bool) -> None:
    port = 0 if may_be_ours else listen.port
    try:
        socket.create_server(
            (listen.host, port), family=socket.AF_INET6 if ":" in listen.host else socket.AF_INET
        ).close()
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise SetupError(
            f"cannot listen on {listen} ({cause}); give a free port at an address of this machine"
        ) from None


def _start(listen: Address, token: str, overruled: set[str], *, is_served: bool) -> bool:
    manager, config = machines_manager(), named_file()
    file: Path = manager.files("hermes-exporter")[0]
    if is_served and not file.exists():
        if not wait_until(lambda: _answers(listen, token), _TO_RELOAD):
            _say("✗ A bridge or exporter already watches this home. Restart it, and it serves the new address.")
            return False
    elif not manager.is_running():
        _say("✗ No service manager answers for this user, so keep `hermes-exporter` running yourself.")
        return False
    else:
        for name in overruled:
            os.environ.pop(name, None)
        flags = {key: typed for key, typed in given_flags().items() if key == "config"}
        job = build_job("exporter", flags, load_as(CommonSettings, config, os.environ, {}))
        with uninterrupted():
            update_secrets(job, overruled)
            if not file.exists():  # one that is there may hold flags that are written down nowhere else
                replace_file(file, manager.render(job), 0o644)
        manager.restart(job.name)
        wait_until(lambda: _answers(listen, token) or manager.has_given_up(job.name), _TO_START)
        if not _answers(listen, token):
            _say(f"✗ The service {file} does not answer on {listen}. This shows why: {manager.log_command(job.name)}")
            return False
        if obstacle := manager.outlive_login():
            _say(f"! {obstacle}")
    _say(f"✓ The exporter answers on {listen}.")
    return True


def _answers(listen: Address, token: str) -> bool:
    headers = {"Authorization": f"Bearer {token}"}
    try:
        return asyncio.run(fetch(f"http://{listen}/metrics", deadline=15, headers=headers)).status == 200
    except FetchFailed:
        return False
