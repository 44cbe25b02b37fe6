"""A group that finds its subcommands in a package, and loads only the one that runs."""

import importlib
import pkgutil
from typing import Any

import click


class LazyGroup(click.Group):
    def __init__(self, *arguments: Any, package: str, of_sources: str = "", **attributes: Any) -> None:
        """A source adds a command by its module of the name `of_sources`."""
        super().__init__(*arguments, **attributes)
        self._package, self._of_sources = package, of_sources

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted((*self._own(), *self._from_sources()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._own():
            return self._from_sources().get(cmd_name)
        command: click.Command = importlib.import_module(f"{self._package}.{cmd_name.replace('-', '_')}").command
        return command

    def _own(self) -> list[str]:
        return [
            each.name.replace("_", "-")
            for each in pkgutil.iter_modules(importlib.import_module(self._package).__path__)
        ]

    def _from_sources(self) -> dict[str, click.Command]:
        from exporter.sources import declared

        return {each.name: each for each in declared(self._of_sources, "command").values()} if self._of_sources else {}
