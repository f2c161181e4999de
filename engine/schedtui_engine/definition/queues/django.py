"""A task of Django's own tasks framework, or of its backport."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

from schedtui_engine.definition import django_site
from schedtui_engine.definition.call_site import Misuse
from schedtui_engine.definition.queues.contract import JobFailed, Sent


class DjangoQueue:
    def __init__(self, task: Any, options: dict[str, Any]) -> None:
        self.function = partial(task.func, None) if task.takes_context else task.func
        try:
            self._task = task.using(**options)
        except Exception as error:
            raise Misuse(f"Django refuses these queue options: {error}") from None

    def is_eager(self) -> bool:
        """That is so unless the site has chosen another backend."""
        immediate = import_module(f"{django_site.tasks_framework(self._task)}.backends.immediate")
        return isinstance(self._task.get_backend(), immediate.ImmediateBackend)

    def check_keeps_results(self) -> None:
        if not (self._task.get_backend().supports_get_result or self.is_eager()):
            raise Misuse(f"wait_for_result() needs results, and the task backend {self._task.backend!r} keeps none")

    def send(self, job_id: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Sent:
        """The backend chooses the job's id."""
        from django.db import Error, close_old_connections

        result = self._task.enqueue(*args, **kwargs)

        def poll() -> bool:
            try:
                if not result.is_finished:
                    result.refresh()
            except Error:
                close_old_connections()  # Django would go on using a connection that has broken.
                raise
            if result.status == "FAILED":
                cause = result.errors[-1].traceback if result.errors else ""
                raise JobFailed(f"Django task {result.id} failed\n{cause}".strip())
            return bool(result.is_finished)

        return Sent(str(result.id), poll)
