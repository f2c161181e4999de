"""Whatever our parsers are given, they answer with a result or a clear error."""

import re
import unicodedata
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from schedtui.console.filters import parse_filter
from schedtui_engine.base.errors import BadInput, LoadError
from schedtui_engine.config.loading import load_settings
from schedtui_engine.config.settings import Settings
from schedtui_engine.definition.crontab.converting import to_python
from schedtui_engine.definition.loading import load
from schedtui_engine.text.sanitising import one_line, output_text
from schedtui_engine.timing import expression
from schedtui_engine.timing.moments import local, parse_length, parse_time
from schedtui_engine.timing.slots import Timing
from tests.promises.effort import EXAMPLES, SEED
from tests.support.world import at

NOW = at("12:00")
ANY_CHARACTER = st.characters(exclude_categories=())
NUMBERS = ["0", "1", "5", "07", "12", "29", "31", "32", "60", "9" * 12, "9" * 5000, "-1", "1.5", "1e9", "٣", "²"]


def fuzzed(*strategies):
    quick = settings(max_examples=6 * EXAMPLES, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    return lambda test: seed(SEED)(quick(given(*strategies)(test)))


def pieces(*known, joined="", most=6):
    """Mostly what the parser knows, so that examples get past its first check."""
    piece = st.one_of(*[st.sampled_from(known)] * 5, st.text(ANY_CHARACTER, max_size=3))
    return st.lists(piece, min_size=1, max_size=most).map(joined.join)


def as_bytes(text):
    return text.encode(errors="surrogatepass")


items = st.sampled_from(["*", "*", "1", "2", "5", "7", "1-5", "5-1", "*/2", "*/99", "3/4", "2,3"])
odd_items = pieces(*NUMBERS, *"*/-,#LW?", "LW", "31W", "5L", "1#5", "feb", "Sun", most=3)
expressions = st.one_of(
    st.tuples(items, items, items | odd_items, items, items | odd_items).map(" ".join),
    st.lists(items | odd_items, max_size=7).map(" ".join),
    st.sampled_from(["@daily", "@REBOOT", "@never", "0 0 30 2 *", "0 0 31W 2 5#5"]),
)
moments = pieces(*NUMBERS, *"wdhms:T Z+-", "now", "2026-03-08", "0001-01-01", "9999-12-31", "T23:59", "02:30", "-W10")


@fuzzed(expressions)
def test_cron_expression(text):
    try:
        parsed = expression.parse(text)
    except ValueError as error:
        assert re.search("is not a|at most", str(error))
        return
    assert expression.parse(parsed) == parsed
    upcoming = Timing(parsed, "America/New_York").upcoming(NOW, 2)
    assert upcoming == sorted(set(upcoming))
    assert all(slot > NOW for slot in upcoming)


@fuzzed(moments, st.sampled_from(["UTC", "Pacific/Kiritimati", "America/New_York"]))
def test_time_or_length(text, zone):
    with suppress(BadInput):
        assert local(parse_time(text, NOW, zone), zone)[:4].isdigit()
    with suppress(BadInput):
        assert 0 < parse_length(text) < 51 * 366 * 86400


@fuzzed(st.lists(st.tuples(pieces("status:", "since:", "until:", "task:", "failed", ",", most=2), moments), max_size=3))
def test_filter_of_the_console(words):
    typed = " ".join(map("".join, words))
    with suppress(BadInput):
        assert parse_filter(typed, NOW, "UTC").typed == typed.strip()


commands = pieces("echo hi", *" %\\\"'#=$\t", "\\%", "~", "{x}")
option_names = [
    "name",
    "timeout",
    "jitter",
    "no-overlap",
    "max-attempts",
    "within",
    "host",
    "healthcheck",
    "warn-after",
]
options = st.tuples(st.sampled_from(option_names), pieces(*NUMBERS, *"smhd,'", "99999999", "http://", most=2))
variables = st.sampled_from(["CRON_TZ", "MAILTO", "SHELL", "HOME", "PATH", "A B", '"A"', "self", "a-b"])
crontab_lines = st.one_of(
    st.tuples(st.just("* * * * *") | expressions, commands).map(" ".join),
    st.lists(options.map("=".join) | st.just("replay"), max_size=2).map(" ".join).map("# schedtui: {}".format),
    st.tuples(variables, pieces("UTC", "Europe", "/", "..", "~", "a@b", ",", '"', most=3)).map("=".join),
    commands.map("#{}".format),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("input")


@fuzzed(st.lists(crontab_lines, max_size=3), st.sampled_from(["\n", "\r\n"]))
def test_crontab(folder, lines, ending):
    file = folder / "crontab"
    file.write_bytes(as_bytes(ending.join(["CRON_TZ=UTC", *lines, "@daily true"])))
    try:
        assert load(str(file), environment="production", host="web-1", now=NOW).release.tasks
    except LoadError as error:
        assert re.match(rf"{re.escape(str(file))}:\d+: ", str(error))
        assert not re.search(r"\b[A-Z]\w+Error\b|Traceback", str(error))
    else:
        compile(to_python(str(file)), "schedule.py", "exec")


values = st.one_of(
    pieces(*NUMBERS, "true", "inf", "nan", "[]", "{}", "[[1]]", "{a=1}", "2026-01-01", "0x" + "f" * 5000, most=1),
    pieces("${", "}", "HOME", "~", "~x", "sqlite:", "redis://", "/", "[", "\\u0000", "yes", *NUMBERS).map(
        '"{}"'.format
    ),
)
keys = st.sampled_from([*Settings.__struct_fields__, "Max-Attempts", "a.b", '""', "[table]\nx"])


@fuzzed(st.lists(st.tuples(keys, values), max_size=2), st.booleans())
def test_settings(folder, pairs, in_a_file):
    (folder / "schedtui.toml").write_bytes(as_bytes("\n".join(map(" = ".join, pairs if in_a_file else ()))))
    environ = {} if in_a_file else {f"SCHEDTUI_{key.upper()}": value.strip('"') for key, value in pairs}
    try:
        found = load_settings(schedule=str(folder / "schedule.py"), environ=environ)
    except BadInput as error:
        assert re.search("schedtui.toml|SCHEDTUI_", str(error))
    else:
        assert all(0 <= value <= 1_000_000 for value in found.rules.values())


output = pieces(*"\x1b\x1b\x1b[[];0?\\mmHP\x07\x08\x9b\x9d\r\n\u202e", "\x1b[31m", "\x1b[2J", "\x1b]52;c;", most=14)


def controls_in(text):
    steering = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")
    return {
        each
        for each in text
        if unicodedata.category(each) in ("Cc", "Cs") or unicodedata.bidirectional(each) in steering
    }


@fuzzed(output)
def test_no_escape_but_colour_gets_through(text):
    assert controls_in(re.sub("\x1b\\[[0-9;]*m", "", output_text(text))) <= {"\n", "\t"}
    assert controls_in(output_text(text, colour=False)) <= {"\n", "\t"}
    assert not controls_in(one_line(text))
    assert output_text(text).count("\n") == text.count("\n")
