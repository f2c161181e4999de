"""Lengths of time and long names, in a few characters."""

from collections.abc import Callable

from schedtui_engine.timing.moments import span


def took(seconds: float) -> str:
    """A run's duration, with finer units for a shorter run."""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f}ms"
    return f"{seconds:.1f}s" if seconds < 9.95 else span(seconds)


def rough(seconds: float) -> str:
    """Drops the seconds of anything longer than a minute, so that a column of these stays still."""
    return span(seconds if abs(seconds) < 60 else abs(seconds) // 60 * 60)


def relative(instant: float | None, now: float) -> str:
    if instant is None:
        return "never"
    if abs(instant - now) < 1:
        return "just now"
    return f"in {span(instant - now)}" if instant > now else f"{span(now - instant)} ago"


def without_middle(name: str, width: int, width_of: Callable[[str], int]) -> str:
    """Shortens a name to `width`. Long names are command lines, which often differ only at their end."""
    if width_of(name) <= width:
        return name
    start, stop = middle_of(name, width, width_of)
    return f"{name[:start]}…{name[stop:]}"


def middle_of(name: str, width: int, width_of: Callable[[str], int]) -> tuple[int, int]:
    """The range that an ellipsis replaces in a name that is too long."""
    stop = max(len(name) - width // 3, 0)
    start = min(width, stop)
    while start and width_of(name[:start] + name[stop:]) >= width:
        start -= 1
    return start, stop
