"""The `schedtui` command itself. A command's module is imported only when it is asked for."""

import sys
from importlib import import_module
from typing import Any

import click

from schedtui.cli.declaring import HelpContext, shared_options, write_examples
from schedtui.cli.invocation import Invocation
from schedtui.cli.terminal import complain, has_colour, painted, say
from schedtui_engine import VERSION
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.text.masking import masked

# Each heading of the help, with its commands and their modules.
_SECTIONS = {
    "Run": {"run": "run", "work": "work", "diff": "diff", "dry-run": "dry_run", "catch-up": "catch_up"},
    "Inspect": {
        "status": "status",
        "list": "tasks",
        "ledger": "ledger",
        "logs": "logs",
        "why": "why",
        "deadlines": "deadlines",
        "report": "report",
        "outages": "outages",
        "locks": "locks",
        "servers": "servers",
        "audit": "audit",
        "metrics": "metrics",
    },
    "Pause": dict.fromkeys(("pause", "continue", "down", "up", "interrupt"), "pausing"),
    "Run by hand, and fix": {
        **dict.fromkeys(("run-now", "retry", "backfill"), "requests"),
        "ack": "ack",
        **dict.fromkeys(("cancel", "resolve"), "settling"),
        "unlock": "locks",
        **dict.fromkeys(("restored", "rewind"), "restoring"),
    },
    "Set up": {
        "demo": "console",
        "init": "init",
        **dict.fromkeys(("check", "import-crontab"), "check"),
        "doctor": "doctor",
        "completion": "init",
    },
    "Maintain": dict.fromkeys(("heartbeat", "prune", "copy-state", "upgrade"), "maintenance"),
    "Inside a task": dict.fromkeys(("once", "interrupted", "progress"), "inside"),
}
_MODULES = {name: module for section in _SECTIONS.values() for name, module in section.items()}
_OTHER_NAMES = {"resume": "continue"}
_EXAMPLES = (
    ("demo", "Look around, with nothing to set up"),
    ("init", "Write a first schedule, and see how to keep it running"),
    ("why backup 02:30", "Find out what became of last night's backup"),
    ("--state redis://cache.internal/0", "Open the console on your servers, from a laptop"),
)
_INTERRUPTED, _READER_LEFT = 130, 141  # As a shell reports SIGINT and SIGPIPE.


class _Root(click.Group):
    context_class = HelpContext

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(import_module(f"schedtui.cli.commands.{_MODULES[cmd_name]}")).values()
        return next(each for each in members if isinstance(each, click.Command) and each.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        args = [_OTHER_NAMES.get(args[0], args[0]), *args[1:]]
        if args[0] not in _MODULES and not ctx.resilient_parsing:
            import difflib

            near = difflib.get_close_matches(args[0][:60], _MODULES)
            ctx.fail(f"there is no command {args[0]!r}." + (f" Did you mean {' or '.join(near)}?" if near else ""))
        return super().resolve_command(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width, colour = max(map(len, _MODULES)), has_colour()
        for heading, names in _SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            rows = [
                (painted((f"{each.name:{width}}", "code"), colour=colour), each.get_short_help_str(100))
                for each in commands
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)
        click.Command.format_options(self, ctx, formatter)
        write_examples(formatter, _EXAMPLES)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            code = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            return _READER_LEFT
        except KeyboardInterrupt:
            return _INTERRUPTED
        return code


@click.group(
    "schedtui",
    cls=_Root,
    invoke_without_command=True,
    params=shared_options(hidden=False),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option("--read-only", is_flag=True, help="Open the console with every action turned off.")
@click.version_option(VERSION, message="schedtui %(version)s")
@click.pass_context
def root(context: click.Context, read_only: bool) -> Any:
    """A scheduler that never loses a slot. With no command, it opens the console.

    A slot is a time at which a task is due. A tick is one look at what is due. The ledger records what became of every
    slot, and a slot is owed while it will still be run, or run again.
    """
    if context.invoked_subcommand is None:
        from schedtui.cli.commands.console import open_or_summarise

        return open_or_summarise(context, read_only)
    if read_only:
        context.fail("--read-only is for the console, and cannot be given with a command.")
    return None


def execute(arguments: list[str], clock: Clock | None) -> int:
    invocation = Invocation(clock or Clock())
    try:
        return int(root.main(arguments, "schedtui", standalone_mode=False, obj=invocation) or 0)
    except click.UsageError as error:
        complain(masked(error.format_message()))
        say((f"Try `{error.ctx.command_path if error.ctx else 'schedtui'} --help`.", "dim"), stream=sys.stderr)
        return error.exit_code
    except click.Abort:
        return _INTERRUPTED
    except SchedtuiError as error:
        complain(masked(str(error)))
        return error.exit_code
    except OSError as error:  # A full disk under our output, or a file that is not ours to write.
        complain(masked(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)))
        return 1
    finally:
        invocation.close()
