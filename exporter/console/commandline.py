"""What the two programs' command lines share: the common flags, and one line for every failure."""

import io
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import click

from exporter.base.errors import NotReady, SetupError
from exporter.base.logs import LEVELS, start_logging
from exporter.console.settings import load_as
from exporter.settings.schema import S
from exporter.settings.typed import Typed

F = TypeVar("F", bound=Callable[..., Any])

HELP_FLAGS = {"help_option_names": ["-h", "--help"]}
_TRY_AGAIN = 75  # a service manager gives up on 2
_INTERRUPTED = 130
_GIVEN = "hermes_exporter.flags"


def _given() -> dict[str, Any]:
    flags: dict[str, Any] = click.get_current_context().meta.setdefault(_GIVEN, {})
    return flags


def setting_flag(flag: str, key: str, **attributes: Any) -> Callable[[F], F]:
    """A flag that overrides the setting `key`. It reaches the command through `start_with` alone."""

    def keep(_context: click.Context, _parameter: click.Parameter, value: object) -> None:
        if value == "":
            raise click.UsageError(f"{flag} is empty; give it a value or leave it out.")
        if isinstance(value, tuple) and value:
            _given()[key] = Typed([Typed(item, flag) for item in value], flag)
        elif value:
            _given()[key] = Typed(str(value), flag)

    return click.option(flag, expose_value=False, callback=keep, **attributes)


def common_flags(command: F) -> F:
    for option in (
        setting_flag(
            "--log-level", "log_level", type=click.Choice(LEVELS, case_sensitive=False), help="How much to log."
        ),
        setting_flag(
            "--home", "exporter.home", metavar="DIR", help="The Hermes home [default: HERMES_HOME, ~/.hermes]."
        ),
        setting_flag(
            "--config",
            "config",
            metavar="FILE",
            help="The settings file [default: hermes-exporter/config.yaml in your config folder].",
        ),
    ):
        command = option(command)
    return command


def given_flags() -> Mapping[str, Typed]:
    """The flags of this call, by the setting that each overrides; also `config` and `log_level`."""
    return _given()


def overriding_flags() -> dict[str, Typed]:
    return {key: typed for key, typed in _given().items() if key not in ("log_level", "config")}


def named_file() -> Path | None:
    """The settings file that `--config` names."""
    config = _given().get("config")
    return Path(str(config.value)).expanduser() if config else None


def start_with(schema: type[S], log_level: str = "warning") -> S:
    """Start logging, and load the settings with this call's flags on top."""
    chosen = _given().get("log_level")
    start_logging(str(chosen.value) if chosen else log_level)
    settings = load_as(schema, named_file(), os.environ, overriding_flags())
    # A program's group may keep there what completes the settings that were typed.
    complete: Callable[[S], S] | None = click.get_current_context().obj
    return complete(settings) if complete else settings


def _spell_out_socks() -> None:
    """GNOME, Clash and WSL write `socks://`, for which httpx refuses every request, even one for another proxy."""
    for name, value in os.environ.items():
        if value.startswith("socks://") and name.lower().endswith("_proxy"):
            os.environ[name] = value.replace("socks", "socks5", 1)


def run_program(command: click.Command, name: str) -> NoReturn:
    _spell_out_socks()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # cron and Windows would choke on the emoji
    try:
        code = command.main(prog_name=name, standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        code = 2
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        message = " ".join(error.format_message().split())
        click.echo(f"{name}: {message} See `{context.command_path if context else name} --help`.", err=True)
        code = 2
    except SetupError as error:
        click.echo(f"{name}: {error}", err=True)
        code = _TRY_AGAIN if isinstance(error, NotReady) and os.environ.get("HERMES_SUPERVISED") else 2
    except OSError as error:
        what = f"cannot use {error.filename}" if error.filename else "cannot write the output"
        click.echo(
            f"{name}: {what} ({error.strerror or type(error).__name__}); check the disk and the rights", err=True
        )
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again as it exits
        code = 2
    except click.Abort:
        code = _INTERRUPTED
    sys.exit(code if isinstance(code, int) else 0)
