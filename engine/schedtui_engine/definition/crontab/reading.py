"""Reads a crontab by the rules of Debian's cron and cronie, or of supercronic, and adds its lines to a schedule."""

import codecs
import os
import platform
import pwd
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from functools import cache, cached_property
from itertools import groupby, islice
from pathlib import Path

from msgspec import Struct

from schedtui_engine.definition import limits, validate
from schedtui_engine.definition.builder import Builder, TaskBody, TaskBuilder
from schedtui_engine.definition.call_site import CallSite, Misuse
from schedtui_engine.definition.crontab import options, syntax
from schedtui_engine.definition.crontab.options import Call
from schedtui_engine.definition.machine_zone import machine_zone, tz_has_changed
from schedtui_engine.definition.naming import cut, storable
from schedtui_engine.definition.task_collection import Tasks
from schedtui_engine.model.task import Kind

_FORMAT_WORD = re.compile(r"format=(.*)", re.IGNORECASE)

_ASSIGNMENT = re.compile(r"""("[^"=]+"|'[^'=]+'|[^\s="']+)\s*=\s*(.*)""")
_DISABLED = re.compile(r"#+\s*-?(@[a-z]+\s|([\d*~][\d*,/~-]*\s+){2}(\S+\s+){3})\s*\S", re.IGNORECASE)

_UBUNTU_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin"  # Ubuntu's cron inherits this.
_DEBIAN_PATH = "/usr/bin:/bin"
_CRONIE_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
_MOST_DELAY_MINUTES = 1440
_REFERENCE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")


class Dialect(StrEnum):
    CRON = "cron"  # A user's crontab, under Debian's cron or cronie.
    SYSTEM = "system"  # The same, with a user column.
    SUPERCRONIC = "supercronic"


class Header(Struct, frozen=True):
    """What holds for a whole file."""

    format: Dialect
    declared_at: CallSite | None = None  # The comment that says `format=`.
    detected_at: CallSite | None = None  # Otherwise, the first line that only supercronic accepts.
    calls: Sequence[Call] = ()  # From the comment's other words. They apply to every line.
    overlapping: bool = False  # Supercronic's flag of that name.


def header_of(path: Path, texts: Sequence[tuple[CallSite, str]], system: bool) -> Header:
    declared = None
    for place, text in texts:
        try:
            words = options.words_of(text) if text[0] == "#" else None
            if words and any(map(_FORMAT_WORD.fullmatch, words)):
                if declared:
                    raise Misuse(f"the format is already given at {declared.declared_at}")
                declared = _declared(place, words, system)
        except Misuse as error:
            raise place.error(error) from None
    if declared:
        return declared
    if not system and (at := next((place for place, text in texts if syntax.needs_supercronic(text)), None)):
        return Header(Dialect.SUPERCRONIC, detected_at=at)
    return Header(Dialect.SYSTEM if system or _is_where_system_crontabs_are(path) else Dialect.CRON)


def _declared(place: CallSite, words: list[str], system: bool) -> Header:
    names = [found[1].lower() for word in words if (found := _FORMAT_WORD.fullmatch(word))]
    if len(names) > 1 or names[0] not in tuple(Dialect):
        raise Misuse(f"format= is one of {', '.join(Dialect)}")
    if system and names[0] != Dialect.SYSTEM:
        raise Misuse(f"this file says format={names[0]}, but it is read as a system crontab")
    others = [word for word in words if not _FORMAT_WORD.fullmatch(word)]
    calls = options.with_words([], [word for word in others if word.lower() != "overlapping"])
    trial = Builder(place)
    for call in calls:
        if not hasattr(trial, call.method) or call.method in options.REPLACE_TIMING:
            word = call.method.replace("_", "-")
            raise Misuse(f"the words beside format= apply to every line, so {word} needs a comment of its own")
        call.on(trial)
    return Header(Dialect(names[0]), place, calls=calls, overlapping="overlapping" in map(str.lower, others))


def _is_where_system_crontabs_are(path: Path) -> bool:
    real = path.resolve()
    return "cron.d" in (path.parent.name, real.parent.name) or real == Path("/etc/crontab").resolve()


class CronLine(Struct, frozen=True, kw_only=True):
    place: CallSite
    expression: str  # It is `syntax.REBOOT` for that, and empty if one of `own` gives the timing instead.
    command: str
    user: str  # From a system crontab's user column.
    shared: tuple[Call, ...]  # What the variables say. Neighbouring lines have the same tuple.
    own: tuple[Call, ...]
    remarks: tuple[str, ...]  # The comments since the line before.


def read(path: Path, system: bool, seen: Counter[tuple[str, ...]]) -> Iterator[CronLine]:
    """`seen` counts the lines read so far, of other crontabs too, to number those that are identical."""
    texts = texts_of(path)
    header = header_of(path, texts, system)
    if header.format is Dialect.SUPERCRONIC:  # Its variables hold for the lines above them too.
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


def texts_of(path: Path) -> list[tuple[CallSite, str]]:
    """The lines that are not blank. Cron deals in bytes, so those that are not UTF-8 reach the shell as they are."""
    file = str(path)
    source = limits.read_source(file)
    # Joining files that an editor saved leaves a byte order mark at the start of each part.
    raw = (line.removeprefix(codecs.BOM_UTF8) for line in source.splitlines())
    texts = (line.decode(errors="surrogateescape").strip() for line in raw)
    return [(CallSite(file, number), text) for number, text in enumerate(texts, 1) if text]


class _LineReader:
    def __init__(self, header: Header, seen: Counter[tuple[str, ...]]) -> None:
        self.options_at: CallSite | None = None
        self._header = header
        self._seen = seen
        self._options: list[Call] = []
        self._remarks: list[str] = []
        self._variables: dict[str, str] = {}
        self._shared: dict[tuple[str, bool], tuple[Call, ...]] = {}

    @cached_property
    def _machine_zone(self) -> str:
        return machine_zone()

    def take(self, text: str, place: CallSite) -> CronLine | None:
        if "\0" in text:
            raise Misuse("this line has a NUL byte; a crontab is plain text, such as UTF-8")
        if text.startswith("#"):
            self._comment(text, place)
        elif assignment := _ASSIGNMENT.fullmatch(text):
            self._assign(_unquoted(assignment[1]), _unquoted(assignment[2]), place)
        else:
            return self._job(validate.text("the line", text), place)
        return None

    def _comment(self, text: str, place: CallSite) -> None:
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

    def _assign(self, name: str, value: str, place: CallSite) -> None:
        self._variables[name] = value
        self._shared = {}
        if len(self._variables) > limits.VARIABLES:
            raise Misuse(f"a crontab sets at most {limits.VARIABLES} variables")
        trial = Builder(place)
        for call in calls_for({name: value}, self._header):
            call.on(trial)

    def _job(self, text: str, place: CallSite) -> CronLine:
        supercronic = self._header.format is Dialect.SUPERCRONIC
        fields, rest = syntax.split_times(text, supercronic)
        own, self._options, self.options_at = self._options, [], None
        name = next((call.args[0] for call in own if call.method == "name"), "")
        expression = syntax.expression_of(fields, name or " ".join(rest.split()), supercronic)
        user, rest = syntax.split_user(rest) if self._header.format is Dialect.SYSTEM else ("", rest)
        quiet, rest = syntax.split_quiet(rest)
        command, stdin = (rest, "") if supercronic else syntax.split_input(rest)
        if not (user or self._header.declared_at):
            syntax.refuse_user_column(rest, self._variables.get("PATH", cron_path()))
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


def include(schedule: Tasks, file: Path, system: bool, seen: Counter[tuple[str, ...]]) -> None:
    for _, alike in groupby(read(file, system, seen), key=lambda line: id(line.shared)):
        _add_group(schedule, list(islice(alike, limits.TASKS + 1)))


def _add_group(schedule: Tasks, alike: list[CronLine]) -> None:
    line = alike[0]
    try:
        if line.user:
            syntax.refuse_unknown_user(line.user)
        group = schedule.group()
        for call in line.shared:
            call.on(group)
        if "timezone" not in group._values:
            group.timezone(machine_zone())
        with group:
            for line in alike:
                body = TaskBody(Kind.EXEC, validate.text("the command", line.command), verbatim=True)
                builder = schedule._add(body, line.place)
                if line.expression == syntax.REBOOT:
                    builder.at_boot()
                elif line.expression:
                    builder.cron(line.expression)
                for call in line.own:
                    call.on(builder)
    except Misuse as error:
        raise line.place.error(error) from None


@cache
def cron_path() -> str:
    """The PATH that the usual cron of this machine's system gives to a line."""
    try:
        system = platform.freedesktop_os_release()
    except OSError:
        system = {}
    family = f"{system.get('ID')} {system.get('ID_LIKE')}".split()
    return _UBUNTU_PATH if "ubuntu" in family else _DEBIAN_PATH if "debian" in family else _CRONIE_PATH


def calls_for(variables: Mapping[str, str], header: Header, user: str = "", quiet: bool = False) -> list[Call]:
    """`user` is from the user column. A `quiet` line has cronie's `-n`, and is mailed only when it fails."""
    calls = [Call("user", (user,))] if user else []
    calls.append(Call("run_in_background"))
    if zone := variables.get("CRON_TZ"):
        calls.append(Call("timezone", (zone,)))
    if variables.get("SHELL", "/bin/sh") != "/bin/sh":
        calls.append(Call("shell", (variables["SHELL"],)))
    environment = {"TZ": machine_zone()} if tz_has_changed() else {}
    if header.format is Dialect.SUPERCRONIC:
        environment |= variables
        calls += [] if header.overlapping else [Call("without_overlapping")]
    else:
        home = _home(user)
        environment |= {"PATH": cron_path(), "SHELL": "/bin/sh"}
        environment |= {name: value for name, value in variables.items() if name != "LOGNAME"}  # Cron sets LOGNAME.
        calls += [Call("cwd", (variables.get("HOME") or home,)), *_delay(variables), *_mail(variables, user, quiet)]
        calls += [] if user else _identity(home, environment)
    if environment:
        calls.append(Call("env", (), environment))
    replaced = {call.method for call in header.calls}
    return [*(call for call in calls if call.method not in replaced), *header.calls]


def _home(user: str) -> str:
    """Debian's cron still runs the lines of a user who has no home, such as `nobody`."""
    with suppress(KeyError):
        home = pwd.getpwnam(user).pw_dir if user else os.path.expanduser("~")  # noqa: PTH111  # It never raises.
        if not (home.startswith("/") and os.access(home, os.X_OK) and Path(home).is_dir()):
            return "/"
    return f"~{user}"


def _identity(home: str, given: Mapping[str, str]) -> list[Call]:
    """Sets HOME and LOGNAME where they are missing. Cron always sets them, but a service or a container may not."""
    values = {"HOME": os.path.expanduser(home), "LOGNAME": _own_name()}  # noqa: PTH111
    missing = {name: value for name, value in values.items() if value and not (name in os.environ or name in given)}
    return [Call("env", (), missing, is_local=True)] if missing else []


def _own_name() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return ""


def _delay(variables: Mapping[str, str]) -> list[Call]:
    """Like cronie, this reads the leading digits as minutes and ignores a value that is out of range."""
    digits = re.match(r"[0-9]{1,9}", variables.get("RANDOM_DELAY", ""))
    minutes = int(digits[0]) if digits else 0
    return [Call("jitter", (), {"seconds": minutes * 60})] if 0 < minutes <= _MOST_DELAY_MINUTES else []


def _mail(variables: Mapping[str, str], user: str, quiet: bool) -> list[Call]:
    if not variables.get("MAILTO"):
        return []
    own = user or _own_name()
    known = {**os.environ, **variables, "USER": own, "LOGNAME": own}
    # Cronie fills in variables in these two, and in no others.
    to, sender = (
        _REFERENCE.sub(lambda found: known.get(found[1] or found[2]) or found[0], variables.get(name, ""))
        for name in ("MAILTO", "MAILFROM")
    )
    calls = []
    if sender := sender.rpartition("<")[2].strip("> "):
        calls.append(Call("email_from", (sender,)))
    if recipients := tuple(to.replace(",", " ").split()):
        calls.append(Call("email_output_on_failure" if quiet else "email_output_to", recipients))
    return calls
