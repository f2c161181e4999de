"""How a command is declared: with the options that all share, and with examples in its help."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from schedtui.cli.terminal import has_colour, painted
from schedtui_engine.text.sanitising import as_typed

F = TypeVar("F", bound=Callable[..., Any])

Example = tuple[str, str]  # What follows `schedtui`, and what it does.

_SETTINGS = {
    "schedule": ("FILE", "Your schedule: a Python file, a crontab or a cron.d folder.  [default: schedule.py]"),
    "name": ("NAME", "The schedule's name, which tells it from others on the state.  [default: its file's]"),
    "state": ("URL", "Where history is kept: a SQLite file, a PostgreSQL, MySQL or Redis URL, or its name."),
    "prefix": ("TEXT", "The start of the state's table and key names.  [default: schedtui_]"),
    "environment": ("NAME", "The environment to run as.  [default: production]"),
    "host": ("NAME", "This server's name.  [default: its host name]"),
}

tag_option = click.option("--tag", metavar="TAG", help="Only tasks with this tag.")
limit_option = click.option(
    "--limit",
    type=click.IntRange(0),
    default=50,
    show_default=True,
    metavar="N",
    callback=lambda _context, _option, limit: min(limit, sys.maxsize),
    help="Show N rows, or all with 0.",
)


def range_options(what: str, *, required: tuple[str, ...] = ()) -> Callable[[F], F]:
    """`--since` and `--until`, which may also be written `--from` and `--to`."""
    since, until = (
        click.option(f"--{name}", other, name, metavar="TIME", required=name in required, help=words)
        for name, other, words in (
            ("since", "--from", f"The {what} from this time on: 2026-03-08T02:30, `yesterday 02:30`, monday, or 2h."),
            ("until", "--to", f"The {what} up to this time. A day alone means all of that day."),
        )
    )
    return lambda function: since(until(function))


def shared_options(*, hidden: bool) -> list[click.Parameter]:
    """These options work before or after the command, so each stores its value in the `Invocation`."""

    def setting(context: click.Context, option: click.Parameter, value: str | bool | None) -> None:
        if value not in (None, False):
            context.obj.flags[option.name] = value

    def switch(context: click.Context, option: click.Parameter, value: bool) -> None:
        if value:
            setattr(context.obj, str(option.name), True)

    def option(name: str, **attributes: Any) -> click.Parameter:
        return click.Option([f"--{name}"], expose_value=False, hidden=hidden and name != "json", **attributes)

    kinds = dict.fromkeys(("schedule", "state"), click.Path(readable=False))  # So that shells complete file names.
    return [
        *(
            option(name, metavar=metavar, help=words, type=kinds.get(name), callback=setting)
            for name, (metavar, words) in _SETTINGS.items()
        ),
        option("per-host", is_flag=True, callback=setting, help="The schedule belongs to this machine alone."),
        option("headless", is_flag=True, callback=switch, help="Print `status` instead of opening the console."),
        option("json", is_flag=True, callback=switch, help="Print JSON."),
    ]


def write_examples(formatter: click.HelpFormatter, examples: tuple[Example, ...]) -> None:
    colour = has_colour()
    with formatter.section("Examples"):
        for words, meaning in examples:
            formatter.write(f"  {painted((f'# {meaning}', 'dim'), colour=colour)}\n")
            formatter.write(f"  {painted((f'schedtui {words}'.strip(), 'code'), colour=colour)}\n")


class BoldHeadings(click.HelpFormatter):
    def write_heading(self, heading: str) -> None:
        self.write(painted((f"{heading}:", "bold"), colour=has_colour()) + "\n")


class HelpContext(click.Context):
    formatter_class = BoldHeadings


class CommandWithExamples(click.Command):
    context_class = HelpContext

    def __init__(self, *arguments: Any, examples: tuple[Example, ...], **attributes: Any) -> None:
        super().__init__(*arguments, **attributes)
        self.examples = examples
        self.params += shared_options(hidden=True)

    def invoke(self, ctx: click.Context) -> Any:
        texts = {each.name for each in self.params if each.type is click.STRING}  # Paths stay as the system has them.
        for name, value in ctx.params.items():
            if name in texts and isinstance(value, str | tuple):
                ctx.params[name] = as_typed(value) if isinstance(value, str) else tuple(map(as_typed, value))
        return super().invoke(ctx)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(formatter, self.examples)
        formatter.write_paragraph()
        formatter.write_text("`schedtui --help` lists the options that every command takes.")


def command(name: str, *examples: Example) -> Callable[[Callable[..., int | None]], CommandWithExamples]:
    """The function takes the `Invocation` first, and returns the exit code or None."""
    return lambda function: click.command(name, cls=CommandWithExamples, examples=examples)(click.pass_obj(function))
