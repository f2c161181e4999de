"""Reads a crontab by the rules of Debian's cron, with cronie's `CRON_TZ`."""

import codecs
import os
import pwd
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from schedtui_engine.definition import limits, validate
from schedtui_engine.definition.builder import Builder, TaskBody, TaskBuilder
from schedtui_engine.definition.crontab.options import Call, add_words
from schedtui_engine.definition.naming import cut, storable
from schedtui_engine.definition.place import Misuse, Place
from schedtui_engine.model.task import Kind
from schedtui_engine.timing import expression as expressions

REBOOT = "@reboot"

_SETTING = re.compile(r"""("[^"=]+"|'[^'=]+'|[^\s="']+)\s*=\s*(.*)""")
_OPTIONS = re.compile(r"#+\s*schedtui\s*:(.*)", re.IGNORECASE)
_DISABLED = re.compile(r"#+\s*(@[a-z]+\s|([\d*][\d*,/-]*\s+){2}(\S+\s+){3})\s*\S", re.IGNORECASE)
_COMMAND = re.compile(r"((?:[^\\%]|\\.?)*+)(?:%(.*))?", re.DOTALL)
_NOT_VARIABLES = frozenset({"CRON_TZ", "MAILTO", "LOGNAME"})  # Cron lets no crontab change LOGNAME.


class Line(Struct, frozen=True, kw_only=True):
    place: Place
    expression: str  # Or `REBOOT`.
    command: str
    user: str  # Of a system crontab.
    shared: tuple[Call, ...]  # What the settings above it say.
    own: tuple[Call, ...]
    remarks: tuple[str, ...]  # The comments since the line before.


def is_system(path: Path) -> bool:
    return (
        "cron.d" in (path.parent.name, path.resolve().parent.name) or path.resolve() == Path("/etc/crontab").resolve()
    )


def read(path: Path, system: bool, seen: Counter[tuple[str, ...]]) -> Iterator[Line]:
    """`seen` counts the lines read so far, of other crontabs too, to number those that are identical."""
    source = limits.read_source(str(path)).removeprefix(codecs.BOM_UTF8)
    reader = _Reader(system, seen)
    for number, raw in enumerate(source.splitlines(), 1):
        # Cron deals in bytes, so those that are not UTF-8 reach the shell as they are.
        if text := raw.decode(errors="surrogateescape").strip():
            place = Place(str(path), number)
            try:
                if line := reader.take(text, place):
                    yield line
            except (Misuse, ValueError) as error:
                raise place.error(error) from None
    if reader.options_at:
        raise reader.options_at.error("no cron line follows this schedtui comment")


class _Reader:
    def __init__(self, system: bool, seen: Counter[tuple[str, ...]]) -> None:
        self.options_at: Place | None = None
        self._system = system
        self._seen = seen
        self._options: dict[str, Call] = {}
        self._remarks: list[str] = []
        self._settings: dict[str, str] = {}
        self._shared: dict[str, tuple[Call, ...]] = {}

    @cached_property
    def _machine_zone(self) -> str:
        return machine_zone()

    def take(self, text: str, place: Place) -> Line | None:
        if "\0" in text:
            raise Misuse("this line has a NUL byte; a crontab is plain text, such as UTF-8")
        if text.startswith("#"):
            self._comment(text, place)
        elif setting := _SETTING.fullmatch(text):
            self._set(_unquoted(setting[1]), _unquoted(setting[2]), place)
        else:
            return self._job(text, place)
        return None

    def _comment(self, text: str, place: Place) -> None:
        if words := _OPTIONS.fullmatch(text):
            add_words(self._options, validate.text("the comment", words[1], 10_000, empty=True))
            trial = TaskBuilder(place, TaskBody(Kind.EXEC, ""), ())
            for call in self._options.values():
                call.on(trial)  # A wrong value is this line's fault, not the next one's.
            self.options_at = place
            return
        self._remarks.append(text.lstrip("# \t"))
        if self.options_at and _DISABLED.match(text):  # A line that is commented out takes its options with it.
            self._options, self.options_at = {}, None

    def _set(self, name: str, value: str, place: Place) -> None:
        self._settings[name] = value
        self._shared = {}
        if len(self._settings) > limits.VARIABLES:
            raise Misuse(f"a crontab sets at most {limits.VARIABLES} variables")
        for call in _calls_for({name: value}, "~"):
            call.on(Builder(place))

    def _job(self, text: str, place: Place) -> Line:
        fields = 1 if text.startswith("@") else 5
        *columns, rest = validate.text("the line", text).split(None, fields + self._system)
        if len(columns) < fields + self._system:
            needs = "a user and a command" if self._system else "a command"
            raise Misuse(f"this is not a cron line: it needs five time fields or a name such as @daily, then {needs}")
        timing = " ".join(columns[:fields])
        expression = REBOOT if timing.lower() == REBOOT else expressions.parse(timing)
        user = columns[-1] if self._system else ""
        command, stdin = _without_percents(rest)
        own = [*self._options.values()]
        if "name" not in self._options:
            own += self._number(storable(command), expression)
        if stdin:
            own.append(Call("stdin", (stdin,)))
        self._options, self.options_at = {}, None
        if user not in self._shared:
            self._shared[user] = (*([Call("user", (user,))] if user else []), *_calls_for(self._settings, _home(user)))
        shared, remarks, self._remarks = self._shared[user], tuple(self._remarks), []
        return Line(
            place=place,
            expression=expression,
            command=command,
            user=user,
            shared=shared,
            own=tuple(own),
            remarks=remarks,
        )

    def _number(self, name: str, expression: str) -> list[Call]:
        identity = name, expression, self._settings.get("CRON_TZ") or self._machine_zone
        self._seen[identity] += 1
        if self._seen[identity] == 1:
            return []
        self._seen[name,] += 1
        return [Call("name", (f"{cut(name, 200)} #{self._seen[name,] + 1}",))]


def machine_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        name = get_localzone_name() if Path("/etc/localtime").exists() or "TZ" in os.environ else "UTC"
    except (KeyError, ValueError):
        name = ""
    if not name:
        raise Misuse("this machine's time zone has no name; put a line such as CRON_TZ=Europe/London above this one")
    return "UTC" if name == "Etc/UTC" else name


def _calls_for(settings: dict[str, str], home: str) -> list[Call]:
    calls = [Call("run_in_background"), Call("cwd", (settings.get("HOME") or home,))]
    if zone := settings.get("CRON_TZ"):
        calls.append(Call("timezone", (zone,)))
    if settings.get("SHELL", "/bin/sh") != "/bin/sh":
        calls.append(Call("shell", (settings["SHELL"],)))
    if variables := {name: value for name, value in settings.items() if name not in _NOT_VARIABLES}:
        calls.append(Call("env", (), variables))
    if addresses := settings.get("MAILTO", "").replace(",", " ").split():
        calls.append(Call("email_output_to", tuple(addresses)))
    return calls


def _home(user: str) -> str:
    """Cron still runs the lines of a user who has no home, such as `nobody`."""
    try:
        return f"~{user}" if not user or Path(pwd.getpwnam(user).pw_dir).is_dir() else "/"
    except KeyError:
        return f"~{user}"


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _without_percents(text: str) -> tuple[str, str]:
    """The command, and the standard input that follows its first bare `%`."""
    parts = _COMMAND.fullmatch(text)
    assert parts
    command = re.sub(r"\\([%\\])", r"\1", parts[1]) if "\\" in text else parts[1]
    if not parts[2]:
        return command, ""
    stdin = re.sub(r"\\.|%", lambda found: {"%": "\n", "\\%": "%"}.get(found[0], found[0]), parts[2])
    return command, stdin.removesuffix("\n") + "\n"
