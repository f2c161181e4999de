"""Taking up a new release under `work`, while ticks go on with the old one."""

from schedtui_engine.base.errors import LoadError
from schedtui_engine.runner.keeper import Keeper
from schedtui_engine.runner.runner import Runner
from schedtui_engine.runner.standing import note_load_error


class Reloader:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._latest = runner.code.keeper  # The last that was started, whether or not it loaded.
        self._interrupts: int | None = None
        self._requested = False
        self.loading = False

    def request(self) -> None:
        self._requested = True
        self._runner.crew.wake()

    def after_tick(self) -> None:
        """A resident runner's lease names its release, so that operators know who will take a request."""
        runner, lease_holder = self._runner, self._runner.crew.lease_holder
        if lease_holder.release != runner.code.deployment.release.id:
            lease_holder.release = runner.code.deployment.release.id
            try:
                lease_holder.renew()
            finally:
                lease_holder.keep_renewing()
        # What broke a load may be in a module that is not watched, so each tick tries again.
        self._requested |= bool(runner.code.deployment.load_error)

    def poll(self) -> bool:
        """Whether a new release has just been taken up."""
        runner, crew = self._runner, self._runner.crew
        if self.loading:
            return self._latest.has_answered() and self._finish()
        interrupts, self._interrupts = self._interrupts, crew.bulletin.control.interrupts
        keeper_died = not runner.code.keeper.alive and not runner.code.deployment.load_error
        if (
            self._requested
            or interrupts not in (None, self._interrupts)
            or self._latest.sources_changed()
            or keeper_died
        ):
            self._requested, self.loading = False, True
            self._latest = Keeper(crew.settings, crew.clock)
            self._latest.watch_also(runner.code.keeper)
        return False

    def close(self) -> None:
        if self.loading:
            self._latest.close()

    def _finish(self) -> bool:
        runner, crew = self._runner, self._runner.crew
        self.loading = False
        try:
            runner.take_up(self._latest)
        except LoadError as error:
            self._latest.close()
            if runner.code.deployment.load_error != str(error):
                runner.code.deployment.load_error = str(error)
                crew.observer.problem(f"The schedule no longer loads, so the last good one stays in use. {error}")
                note_load_error(runner.store, crew.settings, crew.notifier, str(error), crew.clock.now())
            return False
        crew.observer.notice(f"Reloaded the schedule: {len(runner.code.deployment.tasks)} tasks.")
        return True
