"""Reads a crontab into lines, by the rules of Debian's cron and cronie or by those of supercronic."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from schedtui_engine.definition import limits, validate
from schedtui_engine.definition.builder import Builder, TaskBody, TaskBuilder
from schedtui_engine.definition.call_site import Misuse, Place
from schedtui_engine.definition.crontab import commands, options, times
from schedtui_engine.definition.crontab.formats import Dialect, Header, header_of
from schedtui_engine.definition.crontab.options import Call
from schedtui_engine.definition.crontab.variables import calls_for, cron_path
from schedtui_engine.definition.machine_zone import machine_zone
from schedtui_engine.definition.naming import cut, storable
from schedtui_engine.model.task import Kind

_ASSIGNMENT = re.compile(r"""("[^"=]+"|'[^'=]+'|[^\s="']+)\s*=\s*(.*)""")
_DISABLED = re.compile(r"#+\s*-?(@[a-z]+\s|([\d*~][\d*,/~-]*\s+){2}(\S+\s+){3})\s*\S", re.IGNORECASE)


class CronLine(Struct, frozen=True, kw_only=True):
    place: Place
    expression: str  # It is `times.REBOOT` for that, and empty if one of `own` gives the timing instead.
    command: str
    user: str  # From a system crontab's user column.
    shared: tuple[Call, ...]  # What the variables say. Neighbouring lines have the same tuple.
    own: tuple[Call, ...]
    remarks: tuple[str, ...]  # The comments since the line before.


def read(path: Path, system: bool, seen: Counter[tuple[str, ...]]) -> Iterator[CronLine]:
    """`seen` counts the lines read so far, of other crontabs too, to number those that are identical."""
    texts = texts_of(path)
    header = header_of(path, texts, system)
    if header.format is Dialect.SUPERCRONIC:  # It gives every variable to every line, wherever that stands.
        texts.sort(key=lambda each: each[1][0] == "#" or not _ASSIGNMENT.fullmatch(each[1]))
    reader = _LineReader(header, seen)
    for place, text in texts:
        try:
            if place != header.declared_at and (line := reader.take(text, place)):
                yield line
        except (Misuse, ValueError) as error:
            raise place.error(error) from None
    if reader.options_at:
        raise reader.options_at.error("no cron line follows this schedtui comment")


def texts_of(path: Path) -> list[tuple[Place, str]]:
    """The lines that are not blank. Cron deals in bytes, so those that are not UTF-8 reach the shell as they are."""
    file = str(path)
    source = limits.read_source(file)
    # Joining files that an editor saved leaves a byte order mark at the start of each part.
    raw = (line.removeprefix(codecs.BOM_UTF8) for line in source.splitlines())
    texts = (line.decode(errors="surrogateescape").strip() for line in raw)
    return [(Place(file, number), text) for number, text in enumerate(texts, 1) if text]


class _LineReader:
    def __init__(self, header: Header, seen: Counter[tuple[str, ...]]) -> None:
        self.options_at: Place | None = None
        self._header = header
        self._seen = seen
        self._options: list[Call] = []
        self._remarks: list[str] = []
        self._variables: dict[str, str] = {}
        self._shared: dict[tuple[str, bool], tuple[Call, ...]] = {}

    @cached_property
    def _machine_zone(self) -> str:
        return machine_zone()

    def take(self, text: str, place: Place) -> CronLine | None:
        if "\0" in text:
            raise Misuse("this line has a NUL byte; a crontab is plain text, such as UTF-8")
        if text.startswith("#"):
            self._comment(text, place)
        elif assignment := _ASSIGNMENT.fullmatch(text):
            self._assign(_unquoted(assignment[1]), _unquoted(assignment[2]), place)
        else:
            return self._job(validate.text("the line", text), place)
        return None

    def _comment(self, text: str, place: Place) -> None:
        if (words := options.words_of(text)) is not None:
            self._options = options.with_words(self._options, words)
            trial = TaskBuilder(place, TaskBody(Kind.EXEC, ""), ())
            for call in options.chained(self._options):
                call.on(trial)  # A wrong value is reported at this line, not at the next.
            self.options_at = place
            return
        self._remarks.append(text.lstrip("# \t"))
        if self.options_at and _DISABLED.match(text):  # A line that is commented out takes its options with it.
            self._options, self.options_at = [], None

    def _assign(self, name: str, value: str, place: Place) -> None:
        self._variables[name] = value
        self._shared = {}
        if len(self._variables) > limits.VARIABLES:
            raise Misuse(f"a crontab sets at most {limits.VARIABLES} variables")
        trial = Builder(place)
        for call in calls_for({name: value}, self._header):
            call.on(trial)

    def _job(self, text: str, place: Place) -> CronLine:
        supercronic = self._header.format is Dialect.SUPERCRONIC
        fields, rest = times.split(text, supercronic)
        own, self._options, self.options_at = self._options, [], None
        name = next((call.args[0] for call in own if call.method == "name"), "")
        expression = times.expression(fields, name or " ".join(rest.split()), supercronic)
        user, rest = commands.split_user(rest) if self._header.format is Dialect.SYSTEM else ("", rest)
        quiet, rest = commands.split_quiet(rest)
        command, stdin = (rest, "") if supercronic else commands.split_input(rest)
        if not (user or self._header.declared_at):
            commands.refuse_user_column(rest, self._variables.get("PATH", cron_path()))
        if not name:
            own += self._number(storable(command), expression)
        if stdin:
            own.append(Call("stdin", (stdin,)))
        if any(call.method in options.REPLACE_TIMING for call in own):
            own += _time_of_day(expression, own)
            expression = ""
        if (user, quiet) not in self._shared:
            self._shared[user, quiet] = tuple(calls_for(self._variables, self._header, user, quiet))
        remarks, self._remarks = tuple(self._remarks), []
        return CronLine(
            place=place,
            expression=expression,
            command=command,
            user=user,
            shared=self._shared[user, quiet],
            own=tuple(options.chained(own)),
            remarks=remarks,
        )

    def _number(self, name: str, expression: str) -> list[Call]:
        identity = name, expression, self._variables.get("CRON_TZ") or self._machine_zone
        self._seen[identity] += 1
        if self._seen[identity] == 1:
            return []
        self._seen[name,] += 1
        return [Call("name", (f"{cut(name, 200)} #{self._seen[name,] + 1}",))]


def _time_of_day(expression: str, calls: list[Call]) -> list[Call]:
    """A line with `every=14d` keeps the time of day that its fields give."""
    if not any(call.method == "every" and call.kwargs.keys() & {"days", "weeks"} for call in calls):
        return []
    if not (time := re.fullmatch(r"(\d+) (\d+)( \S+){3}", expression)):
        raise Misuse("with every= in days or weeks, the line must give one time of day, as `30 2 * * *` does")
    return [Call("at", (f"{time[2]:0>2}:{time[1]:0>2}",))]


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
