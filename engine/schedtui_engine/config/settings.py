"""What can be configured, with its defaults and bounds."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from schedtui_engine.text.masking import without_passwords

SCHEDULE_NAME = r"^[\w.-]{0,100}\Z"

Count = Annotated[int, Meta(ge=1, le=1_000_000)]
Length = Annotated[float, Meta(ge=0, le=1_000_000)]
Label = Annotated[str, Meta(pattern=r"^[\w.-]{1,100}\Z")]


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    schedule: str = "schedule.py"  # Absolute once loaded, with symlinks kept, so that a deploy can move them.
    name: Annotated[str, Meta(pattern=SCHEDULE_NAME)] = ""
    per_host: bool = False
    state: str = ""
    prefix: Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_:.-]{0,29}\Z")] = "schedtui_"
    environment: Label = "production"
    host: Annotated[str, Meta(min_length=1, max_length=255)] = "localhost"
    auto_catch_up: bool = True
    min_gap_minutes: Annotated[float, Meta(ge=1, le=1440)] = 2
    max_attempts: Annotated[int, Meta(ge=1, le=1000)] = 3
    retry_after_minutes: Length = 5
    max_occurrences: Count = 50
    outage_after_minutes: Annotated[float, Meta(gt=1, le=1_000_000)] = 10
    prune_after_days: Length = 90
    keep_runs: Count = 10_000
    lease_seconds: Annotated[float, Meta(ge=1, le=86_400)] = 180
    shutdown_seconds: Length = 5
    max_running: Count = 500
    max_workers: Count = 32
    env_file: str = ""  # Absolute once loaded.
    alerts: tuple[str, ...] = ()
    heartbeat_url: str = ""
    mail: str = ""

    @property
    def location(self) -> str:
        """The store's path or URL."""
        return self.state or str(Path(self.schedule).parent / ".schedtui" / f"{self.environment}.db")

    @property
    def rules(self) -> dict[str, bool | int | float]:
        """The numbers and switches, which hold no secret."""
        values = ((name, getattr(self, name)) for name in self.__struct_fields__ if name != "per_host")
        return {name: value for name, value in values if isinstance(value, int | float)}

    @property
    def secrets(self) -> list[str]:
        state = self.state if without_passwords(self.state) != self.state else ""
        return [url for url in (state, *self.alerts, self.heartbeat_url, self.mail) if url]

    @property
    def min_gap(self) -> float:
        return self.min_gap_minutes * 60

    @property
    def retry_after(self) -> float:
        return self.retry_after_minutes * 60

    @property
    def outage_after(self) -> float:
        return self.outage_after_minutes * 60


RUN_VARIABLES = frozenset(
    f"SCHEDTUI_{name}"
    for name in "TASK SLOT SLOT_LOCAL PREVIOUS_SLOT PREVIOUS_SLOT_LOCAL SOURCE ATTEMPT RUN_ID CONTEXT RUN".split()  # noqa: SIM905
)


def is_run_variable(name: str) -> bool:
    """Whether the scheduler sets this variable for each run. Such a variable is no setting."""
    return name in RUN_VARIABLES or name.startswith("SCHEDTUI_PARAM_")
