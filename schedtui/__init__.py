"""A scheduler that never loses a slot."""

# The command line imports this package on every tick, so each name is imported when it is first used.
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from schedtui.client.client import Client as Client
    from schedtui.client.client import LedgerInfo as LedgerInfo
    from schedtui.client.embedding import embedded as embedded
    from schedtui.presentation.forecasts import DryRunInfo as DryRunInfo
    from schedtui.presentation.forecasts import RehearsalInfo as RehearsalInfo
    from schedtui.presentation.results import AckInfo as AckInfo
    from schedtui.presentation.results import MatchInfo as MatchInfo
    from schedtui.presentation.results import OutageInfo as OutageInfo
    from schedtui.presentation.results import OutputInfo as OutputInfo
    from schedtui.presentation.results import PauseInfo as PauseInfo
    from schedtui.presentation.results import ResumeInfo as ResumeInfo
    from schedtui.presentation.results import RowInfo as RowInfo
    from schedtui.presentation.results import StatusInfo as StatusInfo
    from schedtui.presentation.results import TaskInfo as TaskInfo
    from schedtui.presentation.results import WhyInfo as WhyInfo
    from schedtui.previewing import Preview as Preview
    from schedtui.previewing import preview as preview
    from schedtui_engine.api.run import Run, current_run
    from schedtui_engine.base.errors import BadInput as BadInput
    from schedtui_engine.base.errors import LoadError as LoadError
    from schedtui_engine.base.errors import NoState as NoState
    from schedtui_engine.base.errors import Refused as Refused
    from schedtui_engine.base.errors import SchedtuiError as SchedtuiError
    from schedtui_engine.base.errors import StoreError as StoreError
    from schedtui_engine.base.errors import StoreUnavailable as StoreUnavailable
    from schedtui_engine.definition.schedule import Schedule
    from schedtui_engine.definition.task_collection import Tasks
    from schedtui_engine.model.ledger import Source as Source
    from schedtui_engine.model.ledger import Status as Status
    from schedtui_engine.operations.actions.following import WaitTimeout as WaitTimeout
    from schedtui_engine.operations.queries.lookup import UnknownRun as UnknownRun
    from schedtui_engine.operations.queries.lookup import UnknownTask as UnknownTask
    from schedtui_engine.operations.queries.report import Statement as Statement

# Only what a schedule uses, so that `from schedtui import *` neither slows a tick nor hides a user's own `Client`.
__all__ = ["Run", "Schedule", "Tasks", "current_run"]

_MODULES = {
    "schedtui.client.client": "Client LedgerInfo",
    "schedtui.client.embedding": "embedded",
    "schedtui.presentation.forecasts": "DryRunInfo RehearsalInfo",
    "schedtui.presentation.results": (
        "AckInfo MatchInfo OutageInfo OutputInfo PauseInfo ResumeInfo RowInfo StatusInfo TaskInfo WhyInfo"
    ),
    "schedtui.previewing": "Preview preview",
    "schedtui_engine.api.run": "Run current_run",
    "schedtui_engine.base.errors": "BadInput LoadError NoState Refused SchedtuiError StoreError StoreUnavailable",
    "schedtui_engine.definition.schedule": "Schedule",
    "schedtui_engine.definition.task_collection": "Tasks",
    "schedtui_engine.model.ledger": "Source Status",
    "schedtui_engine.operations.actions.following": "WaitTimeout",
    "schedtui_engine.operations.queries.lookup": "UnknownRun UnknownTask",
    "schedtui_engine.operations.queries.report": "Statement",
}

if not TYPE_CHECKING:  # A type checker that saw this would accept any name.

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names.split():
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'schedtui' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *" ".join(_MODULES.values()).split()})
