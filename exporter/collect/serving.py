"""The exporter as a daemon: its port and its runner, through changes of the settings."""

import logging
from dataclasses import replace

from exporter.base.state_folder import Role
from exporter.collect.local import open_runner
from exporter.collect.routes import exporter_routes, serve
from exporter.hermes.home import check_profiles
from exporter.settings.schema import CommonSettings

log = logging.getLogger(__name__)


class Serving:
    def __init__(self, settings: CommonSettings) -> None:
        self._settings = settings
        self._need_a_restart: list[str] = []
        self._runner = open_runner(settings, Role.DAEMON)
        self._server = serve(self._runner, settings.exporter, threads=12)

    def take_up(self, settings: CommonSettings) -> None:
        """After a `SetupError` the old settings still hold."""
        old = self._settings.exporter
        # The default state folder is named after the profiles, and another folder would start every counter at 0.
        fixed = ("listen", "home", "state_dir", *(() if old.state_dir else ("profiles",)))
        kept = {key: getattr(old, key) for key in fixed if getattr(old, key) != getattr(settings.exporter, key)}
        settings = replace(settings, exporter=replace(settings.exporter, **kept))
        routes = exporter_routes(self._runner, settings.exporter)
        if (settings.exporter, settings.timezone) != (old, self._settings.timezone):
            check_profiles(self._runner.home, settings.exporter.profiles)
            self._runner.reconfigure(settings)
        self._settings, self._server.routes = settings, routes
        self._need_a_restart = [f"exporter.{key}" for key in kept]
        log.info("the settings were read again")
        if kept:
            log.warning("restart the exporter for the new %s", ", ".join(self._need_a_restart))

    def report(self, refused: str | None) -> None:
        """Let the scrape say where the settings in use are not those of the file."""
        restarts = [("restart_needed", key) for key in self._need_a_restart]
        self._runner.own_state.settings_problems = [("invalid", refused)] if refused else restarts

    def close(self) -> None:
        self._server.close()
        self._runner.close()
