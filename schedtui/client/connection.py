"""A client's connection to the store: opened on first use, shared by threads, and never carried across a fork."""

# Hooks run before a fork in the reverse order of their registration. Logging's takes a lock that a call under way may
# still need, so it must be registered before ours, which waits for those calls.
import logging  # noqa: F401
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from schedtui_engine.store.contract import Store

_changed = threading.Condition()  # Guards the rest, and is held during a fork.
_connections: "weakref.WeakSet[SharedConnection]" = weakref.WeakSet()
_calls = 0
_forks_waiting = 0


class SharedConnection:
    def __init__(self, open_store: Callable[[], Store]) -> None:
        self._open_store = open_store
        self._stores: dict[int, Store] = {}  # By process id, because a server written in C may fork with no hooks.
        weakref.finalize(self, _close, self._stores)
        with _changed:
            _connections.add(self)

    @contextmanager
    def use(self) -> Iterator[Store]:
        """The store, which reconnects by itself. A fork waits until the block has ended."""
        global _calls
        with _changed:
            _changed.wait_for(lambda: not _forks_waiting)
            _calls += 1
        try:
            yield self._stores.get(os.getpid()) or self._open()
        finally:
            with _changed:
                _calls -= 1
                _changed.notify_all()

    def close(self) -> None:
        _close(self._stores)

    def _open(self) -> Store:
        """Takes no lock, so that threads do not wait out each other's time-outs while the store is down."""
        opened = self._open_store()
        kept = self._stores.setdefault(os.getpid(), opened)
        if kept is not opened:
            opened.close()
        return kept


def _close(stores: dict[int, Store]) -> None:
    if store := stores.pop(os.getpid(), None):
        store.close()


def _close_before_fork() -> None:
    """A child that inherits an open SQLite file believes that it holds its parent's locks, and can lose writes."""
    global _forks_waiting
    _changed.acquire()
    _forks_waiting += 1
    try:
        _changed.wait_for(lambda: not _calls)
    finally:
        _forks_waiting -= 1
    for connection in list(_connections):
        connection.close()


def _resume_in_parent() -> None:
    _changed.notify_all()
    _changed.release()


def _resume_in_child() -> None:
    global _changed, _calls, _forks_waiting
    _changed, _calls, _forks_waiting = threading.Condition(), 0, 0


os.register_at_fork(before=_close_before_fork, after_in_parent=_resume_in_parent, after_in_child=_resume_in_child)
