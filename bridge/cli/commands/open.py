import asyncio
import getpass
import os
import shlex
import sys
import webbrowser

import click

from bridge.cli.flags import bridge_flags
from bridge.host.state import bridge_folder, is_bridge_running
from bridge.page import access
from bridge.settings import current_settings
from exporter.base.addresses import Address, is_loopback
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.http_client import FetchFailed, fetch
from exporter.screen import humanize

print_option = click.option("--print", "only_print", is_flag=True, help="Only print the link.")


@click.command("open")
@bridge_flags
@print_option
@click.option("--sign-out", is_flag=True, help="Sign out every browser, and end the links that are not used yet.")
def command(only_print: bool, sign_out: bool) -> None:
    """Open the page: incidents, jobs, spend and speed, in your browser."""
    settings, now = current_settings(), Clock().now()
    folder, (host, port) = bridge_folder(settings), settings.bridge.listen
    if sign_out:
        count = access.sign_out(folder, now) if folder.exists() else 0
        click.echo(f"Signed out {humanize.plural(count, 'browser')}.")
        return
    access.require_page(settings)
    if not is_bridge_running(settings):
        raise SetupError("no bridge is running; start `hermes-bridge run`, and give this command the same flags")
    address = Address({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port)
    url = f"http://{address}" if is_loopback(address.host) else settings.bridge.page.url
    if url is None:
        raise SetupError(f"the bridge is not on loopback; set `bridge.page.url`, such as to http://{address}")
    if is_loopback(address.host) and not _serves_the_page(url):
        raise SetupError(f"the page does not answer at {address}; check `bridge.listen`, and restart the bridge")
    show_link(access.new_link(folder, url, now), address, only_print=only_print)


def show_link(link: str, address: Address, *, only_print: bool) -> None:
    click.echo(link)
    if only_print:
        return
    click.echo("The link works once, for 5 minutes.", err=True)
    if len(ssh := os.environ.get("SSH_CONNECTION", "").split()) == 4:
        tunnel = ["ssh", "-N", "-L", f"{address}:{address}", *(["-p", ssh[3]] if ssh[3] != "22" else [])]
        if is_loopback(address.host):
            click.echo(
                f"First run this on your own computer:\n  {shlex.join(tunnel)} {getpass.getuser()}@{ssh[2]}", err=True
            )
    # With no screen, the choice would be a text browser, which takes the terminal and cannot sign in.
    elif sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        webbrowser.open(link)


def _serves_the_page(url: str) -> bool:
    try:
        return asyncio.run(fetch(f"{url}/page/pulse", deadline=10)).body == b"{}"
    except FetchFailed:
        return False
