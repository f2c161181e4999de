"""A scheduler that never loses a slot."""

# The command line imports this package on every tick, so each name is imported when it is first used.
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from schedtui_engine.api.run import Run, current_run
    from schedtui_engine.definition.schedule import Schedule

__all__ = ["Run", "Schedule", "current_run"]

if not TYPE_CHECKING:  # A type checker that saw this would accept any name.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'schedtui' has no attribute {name!r}")
        home = "schedtui_engine.definition.schedule" if name == "Schedule" else "schedtui_engine.api.run"
        return getattr(import_module(home), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
