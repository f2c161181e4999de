"""Taking up a new release under `work`, while ticks go on with the old one."""

from schedtui_engine.base.errors import LoadError
from schedtui_engine.processes.loader import Loader
from schedtui_engine.runner.runner import Runner
from schedtui_engine.runner.server_record import note_load_error


class Reloader:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._context = runner, runner.context
        self._latest = runner.loader  # The last that was started, whether or not it loaded.
        self._interrupts: int | None = None
        self._requested = False
        self.loading = False

    def request(self) -> None:
        self._requested = True
        self._context.wake()

    def after_tick(self) -> None:
        """A resident runner's lease names its release, so that operators know who will take a request."""
        lease_holder, release = self._context.lease_holder, self._runner.loader.release()
        if lease_holder.release != release.id:
            lease_holder.release = release.id
            try:
                lease_holder.renew()
            finally:
                lease_holder.keep_renewing()
        # What broke a load may be in a module that is not watched, so each tick tries again.
        self._requested |= bool(self._runner.deployment.load_error)

    def poll(self) -> bool:
        """Whether a new release has just been taken up."""
        runner, context = self._runner, self._context
        try:
            if self.loading:
                if not self._latest.has_answered():
                    return False
                self.loading = False
                runner.take_up(self._latest)
                context.log.notice(f"Reloaded the schedule: {len(runner.deployment.tasks)} tasks.")
                return True
            interrupts, self._interrupts = self._interrupts, context.recorder.control.interrupts
            if runner.code and runner.code.outdated:
                runner.code.outdated, self._requested = False, True
            if self._requested or interrupts not in (None, self._interrupts) or self._latest.files_changed():
                self._requested = False
                self._latest, self.loading = Loader(context.settings, context.clock, context.log.pipe), True
                self._latest.watch_also(runner.loader)
        except LoadError as error:
            self._keep_the_last_good(context.secrets.mask(str(error)))
        return False

    def close(self) -> None:
        if self._latest is not self._runner.loader:
            self._latest.close()

    def _keep_the_last_good(self, error: str) -> None:
        self.close()
        if self._runner.deployment.load_error != error:
            self._runner.deployment.load_error = error
            self._context.log.problem(f"The schedule no longer loads, so the last good one stays in use. {error}")
            note_load_error(self._context, error)
