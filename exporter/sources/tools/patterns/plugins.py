"""Plugins that do not load. A value is the reason that the owner is shown."""

from exporter.hermes.logpattern import V19, V22, Pattern

BAD_MANIFEST, _PARTLY = "bad plugin.yaml", "loaded in part"

FAILED = {
    Pattern("Failed to load plugin '{name}':"): "",  # an error can have no text
    Pattern("Agent Plugin '{name}' disabled: ", V22): "",
    Pattern("Plugin '{name}' has no register() function"): "no register function",
    Pattern(r"Failed to parse {:.*?[/\\](?=[^/\\]+[/\\]plugin\.(?:ya?ml|json):)}{name:[^/\\]+}"): BAD_MANIFEST,
    Pattern(r"Skipping unreadable plugin directory {:[^:]*[/\\]}{name}: ", V22): "unreadable",
    Pattern("Plugin '{name}' skipped: ", V22): "made for another version",
    Pattern("Refusing to load plugin '{name}'", V22): "withdrawn",
    Pattern("Refusing to load removed Hermes Relay plugin '{name}'", V22): "withdrawn",
    Pattern("Plugin '{name}' tried to register {} that does not inherit from "): _PARTLY,
    Pattern("Plugin '{name}' tried to register command '/{}' which conflicts"): _PARTLY,
    Pattern("Plugin '{name}' tried to register a context engine, but one is already"): _PARTLY,
    Pattern("[{}] Plugin '{name}' handler factory raised: ", V22): _PARTLY,
    Pattern("Agent Plugin '{name}' {} skipped: ", V22): _PARTLY,
}
FAILED_UNLISTED = {
    Pattern("Failed to load {:user} provider plugin {name}: "): "",
    Pattern("Failed to load entry-point provider plugin {:'}{name}{:'}: ", V22): "",
    Pattern("Failed to load cron provider '{name}': ", V19): "",
    Pattern("Failed to load {:cron provider} '{name}': ", V22): "",
    Pattern("Context engine '{name}' not found"): "not found",
    Pattern("Context engine '{name}' could not be safely copied"): "",
}
"""Those that need no entry in `plugins.enabled`."""
