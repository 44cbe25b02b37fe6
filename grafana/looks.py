"""How a value is drawn: its unit, its colours and the words that stand for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from grafana_foundation_sdk.models import dashboard as model

GREEN, YELLOW, RED, BLUE, GREY, PLAIN = "green", "yellow", "red", "blue", "#8e8e8e", "text"


@dataclass(frozen=True)
class Look:
    unit: str = "short"
    steps: Mapping[float, str] = field(default_factory=dict)
    """The colour from each value upwards."""
    words: Mapping[str, str] = field(default_factory=dict)
    """A word and its colour for 0, 1, 2 and so on."""
    series: Mapping[str, str] = field(default_factory=dict)
    """A graph's fixed colours, by legend."""
    decimals: int | None = None
    full: float | None = None
    empty: str = "No data"

    @property
    def is_coloured(self) -> bool:
        return bool(self.steps or self.words)

    def thresholds(self) -> model.ThresholdsConfig:
        # Grafana draws a missing value in the colour of the base step, which it would make green.
        steps = [model.Threshold(None, PLAIN), *(model.Threshold(*step) for step in self.steps.items())]
        return model.ThresholdsConfig(model.ThresholdsMode.ABSOLUTE, steps)

    def mappings(self) -> list[model.ValueMapping]:
        options = {
            str(number): model.ValueMappingResult(text=word, color=colour, index=number)
            for number, (word, colour) in enumerate(self.words.items())
        }
        return [model.ValueMap(options)] if options else []


NUMBER = Look()
COUNT = Look(decimals=0)
FAULTS = Look(steps={1: YELLOW}, decimals=0)
BYTES = Look("decbytes")
SECONDS = Look("s")
DOLLARS = Look("currencyUSD", decimals=2)
WHEN = Look("dateTimeFromNow")
RATIO = Look("percentunit")
SHARE_USED = Look("percentunit", {0: GREEN, 0.9: YELLOW, 1: RED}, decimals=0, full=1)
BUDGET_USED = Look("percentunit", {0: GREEN, 0.8: YELLOW, 1: RED}, decimals=0)
FILL = Look("percentunit", {0: GREEN, 1.0001: YELLOW}, decimals=0, full=1)
UP = Look(words={"down": RED, "up": GREEN})
USABLE = Look(words={"unusable": RED, "usable": GREEN})
STATUS = Look(words={"healthy": GREEN, "unknown": GREY, "warning": YELLOW, "critical": RED, "unreachable": "dark-red"})
SEVERITY = Look(words={"info": BLUE, "warning": YELLOW, "critical": RED}, empty="None reported")
SOURCE = Look(words={"unknown": "orange", "stale": YELLOW, "ok": GREEN, "unsupported": GREY, "off": GREY})
AGENT = Look(words={"idle": GREEN, "busy": BLUE, "attention": "purple", "degraded": YELLOW, "offline": RED})
