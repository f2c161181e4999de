"""`upgrade`."""

from schedtui.cli.declaring import command
from schedtui.cli.documents import report_done
from schedtui.cli.invocation import Invocation
from schedtui.cli.terminal import hint
from schedtui_engine.store.format import VERSION, OldFormat
from schedtui_engine.store.opening import Mode, open_store


@command("upgrade", ("upgrade", "After installing a new release, and before starting its runners"))
def upgrade(invocation: Invocation) -> None:
    """Bring the state to this release's format.

    The first `run` or `work` does this by itself. Runners of an earlier release cannot use the state afterwards, so
    stop them and take a backup first. If an upgrade is interrupted, the next one carries on from there.
    """
    settings = invocation.settings
    try:
        open_store(settings.location, settings.prefix, mode=Mode.READ).close()
        words = "The state at {} has format {} already."
    except OldFormat:
        words = "Upgraded the state at {} to format {}."
    # This mode also makes the view that a MySQL user was not allowed to make before.
    with open_store(settings.location, settings.prefix, mode=Mode.UPGRADE) as store:
        report_done(invocation, {"state": store.label, "format": VERSION}, words.format(store.label, VERSION))
        for warning in store.warnings():
            hint(warning)
