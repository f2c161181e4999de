"""A scheduler that never loses a slot."""

# The command line imports this package on every tick, so each name is imported when it is first used.
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from schedtui.client.client import Client, Ledger
    from schedtui.client.embedding import embedded
    from schedtui.presentation.results import (
        OutageInfo,
        OutputInfo,
        PauseInfo,
        ResumeInfo,
        RowInfo,
        StatusInfo,
        TaskInfo,
        WhyInfo,
    )
    from schedtui_engine.api.run import Run, current_run
    from schedtui_engine.base.errors import (
        BadInput,
        LoadError,
        NoState,
        Refused,
        SchedtuiError,
        StoreError,
        StoreUnavailable,
    )
    from schedtui_engine.definition.schedule import Schedule
    from schedtui_engine.definition.tasks import Tasks
    from schedtui_engine.model.ledger import Source, Status
    from schedtui_engine.operations.actions.following import WaitTimeout
    from schedtui_engine.operations.queries.lookup import UnknownRun, UnknownTask

__all__ = [
    "BadInput",
    "Client",
    "Ledger",
    "LoadError",
    "NoState",
    "OutageInfo",
    "OutputInfo",
    "PauseInfo",
    "Refused",
    "ResumeInfo",
    "RowInfo",
    "Run",
    "SchedtuiError",
    "Schedule",
    "Source",
    "Status",
    "StatusInfo",
    "StoreError",
    "StoreUnavailable",
    "TaskInfo",
    "Tasks",
    "UnknownRun",
    "UnknownTask",
    "WaitTimeout",
    "WhyInfo",
    "current_run",
    "embedded",
]

_MODULES = {
    "schedtui.client.client": "Client Ledger",
    "schedtui.client.embedding": "embedded",
    "schedtui.presentation.results": "OutageInfo OutputInfo PauseInfo ResumeInfo RowInfo StatusInfo TaskInfo WhyInfo",
    "schedtui_engine.api.run": "Run current_run",
    "schedtui_engine.base.errors": "BadInput LoadError NoState Refused SchedtuiError StoreError StoreUnavailable",
    "schedtui_engine.definition.schedule": "Schedule",
    "schedtui_engine.definition.tasks": "Tasks",
    "schedtui_engine.model.ledger": "Source Status",
    "schedtui_engine.operations.actions.following": "WaitTimeout",
    "schedtui_engine.operations.queries.lookup": "UnknownRun UnknownTask",
}

if not TYPE_CHECKING:  # A type checker that saw this would accept any name.

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names.split():
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'schedtui' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
