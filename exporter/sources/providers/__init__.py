"""Model providers, as far as Hermes' log and status fields tell. Nothing here asks a provider."""

from collections.abc import Iterator

from exporter.base.files import stat_file
from exporter.model.verdicts import SourceState
from exporter.probes.causes.calls import FAILED_CALLS
from exporter.probes.causes.patterns import OF_THE_MODEL
from exporter.probes.providers.failures import read_failures
from exporter.probes.providers.issues import LOGIN_DEAD, PROVIDER_FAILING
from exporter.probes.providers.logins import dead_logins
from exporter.sdk.source import Context, Finding, PartlyRead, Section, Source, Symptoms, each_part
from exporter.sources.providers.fallback import ANSWERS, read_fallback, read_model
from exporter.sources.providers.gemini import REFUSALS, read_gemini
from exporter.sources.providers.issues import FALLBACK_IN_USE, GEMINI_DAILY_LIMIT


def read(context: Context) -> Iterator[Finding]:
    yield from each_part(context, read_failures, read_fallback, read_model, read_gemini, dead_logins)
    if not any(stat_file(context.path / file) for file in ("logs/errors.log", "logs/errors.log.1", "auth.json")):
        yield PartlyRead(SourceState.UNSUPPORTED, "no error log")


SOURCE = Source(
    "providers",
    read,
    title="Providers",
    rank=50,
    section=Section.MODELS,
    watches=(FAILED_CALLS, ANSWERS, REFUSALS),
    stores=("logs", "auth.json"),
    symptoms={
        (PROVIDER_FAILING, FALLBACK_IN_USE, GEMINI_DAILY_LIMIT, LOGIN_DEAD): OF_THE_MODEL,
        (LOGIN_DEAD,): Symptoms(r"agent\.\w*credential"),
    },
)
