"""The ways into the console."""

import click

from schedtui.cli import stay_up
from schedtui.cli.declaring import command
from schedtui.cli.invocation import Invocation
from schedtui_engine.base.errors import BadInput
from schedtui_engine.text.masking import masked


def open_or_summarise(context: click.Context, read_only: bool) -> int:
    """What `schedtui` does with no command."""
    invocation: Invocation = context.obj
    if not invocation.is_interactive:
        from schedtui.cli.commands.status import status

        return int(context.invoke(status, live=False))
    settings = invocation.settings
    from schedtui.console import open_console

    stay_up()
    given = {name: value for name, value in invocation.flags.items() if name != "per_host"}
    flags = [word for name, value in given.items() for word in (f"--{name}", masked(value))]
    open_console(settings, invocation.clock, read_only=read_only, flags=flags)
    return 0


@command("demo", ("demo", "Press ? inside for the keys"))
def demo(invocation: Invocation) -> None:
    """Try the console on a made-up shop.

    It needs no set-up, and leaves nothing behind.
    """
    if not invocation.is_interactive:
        raise BadInput("the demo needs a terminal, and cannot be used with --headless or --json")
    from schedtui.demo import run_demo

    stay_up()
    run_demo(invocation.clock)
