"""The `exporter.kanban` settings."""

from exporter.settings import values as v
from exporter.settings.fields import setting, source_settings


@source_settings("kanban")
class KanbanSettings:
    show_titles: bool = setting("false", v.flag, "Name cards by their titles, which may be private.")
    ready_after: float = setting("30m", v.duration(60), "How long a ready card, or a whole board, may stand still.")
    gate_after: float = setting("24h", v.duration(60), "How long a card may stay blocked or in review.")
