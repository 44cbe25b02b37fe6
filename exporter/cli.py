"""The `hermes-exporter` command."""

import contextlib
import signal
import sys
import threading
from pathlib import Path

import click

from exporter import __version__
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role
from exporter.base.store import write_atomically
from exporter.collect.local import open_runner
from exporter.console.commandline import HELP_FLAGS, common_flags, run_program, setting_flag, start_with
from exporter.console.lazy_group import LazyGroup
from exporter.console.settings_watch import SettingsWatch
from exporter.settings.schema import CommonSettings


@click.group(
    cls=LazyGroup,
    package="exporter.commands",
    of_sources="command",
    invoke_without_command=True,
    context_settings=HELP_FLAGS,
)
@common_flags
@setting_flag("--listen", "exporter.listen", metavar="HOST:PORT", help="Where to serve [default: 127.0.0.1:19119].")
@click.option("--once", is_flag=True, help="Print one scrape and exit.")
@click.option(
    "--textfile",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write one scrape atomically to this file, for node_exporter, and exit.",
)
@click.version_option(__version__)
def _program(once: bool, textfile: Path | None) -> None:
    """Serve a Hermes home as Prometheus metrics. The home is only read."""
    if click.get_current_context().invoked_subcommand:
        return
    if once or textfile:
        _scrape_once(start_with(CommonSettings), textfile)
    else:
        _serve(start_with(CommonSettings, "info"))


def _scrape_once(settings: CommonSettings, textfile: Path | None) -> None:
    with contextlib.closing(open_runner(settings, Role.ONE_SHOT)) as runner:
        text = runner.scrape_completely()
    if textfile is None:
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()
        return
    target = textfile.expanduser()
    if target.exists() and not target.is_file():  # as root, the rename would replace /dev/null itself
        raise SetupError(f"{textfile} is not a regular file; name one, or use --once to print the scrape")
    try:
        write_atomically(target, text, 0o644)  # node_exporter runs as another user
    except OSError as error:
        raise SetupError(f"cannot write {textfile} ({error.strerror}); name a file in a writable folder") from None


def _serve(settings: CommonSettings) -> None:
    from exporter.collect.serving import Serving

    stop, watch = threading.Event(), SettingsWatch(CommonSettings)
    with contextlib.closing(Serving(settings)) as serving:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        if hang_up := getattr(signal, "SIGHUP", None):
            signal.signal(hang_up, lambda *_: watch.hang_up())
        while not stop.wait(watch.pause) and not watch.is_terminal_closed:
            try:
                if changed := watch.poll():
                    serving.take_up(changed)
            except SetupError as error:
                watch.refuse(error)
            serving.report(watch.problem)


def main() -> None:
    run_program(_program, "hermes-exporter")
