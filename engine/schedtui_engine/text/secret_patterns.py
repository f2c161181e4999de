"""Recognises a secret by its name or by its place in a command, header or URL.

Unnamed tasks are keyed by their masked command, so a change to these rules can change keys.
"""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import cache, lru_cache

Span = tuple[int, int]

# Each pattern is compiled at its first use, since most ticks need none of them.
_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)

_NAME_HINTS = ("key", "token", "secret", "pass", "pwd", "credential", "auth")
_HINTS = (*_NAME_HINTS, "://", "bearer", "sig", " -", "'-")
_NAME_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_LONGEST_NAME = 80
_LONGEST_REREAD = 500
_LONGEST_ADVICE = 1000


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A name that ends in one of these describes a secret, and does not hold it.
_DESCRIBING = _words(
    "age algorithm backend column command count days dir enabled endpoint env error expires expiry field file format "
    "header hours id ids len length lifetime limit method minutes mode name names path policy prefix rate required "
    "seconds size stdin timeout ttl type uri url user username var version"
)
_SWITCHING = _words("ask has no prompt require reset show skip use with without")
_ORDINARY_KEYS = _words(
    "cache dedup foreign group hash idempotency index lock lookup object order partition primary pub public range "
    "routing row s3 shard sort unique"
)
_SECRET_KEYS = _words("access api app auth encryption license master private signing")
_QUANTITIES = _words("max min n num per total")
_NO_VALUES = _words("false no none null off on true yes")

_QUOTED = r"""(?:'[^'\r\n]*+'|"(?:[^"\\\r\n]|\\.)*+")++|['"][^\r\n]*+"""
_VALUE = rf"""(?P<value>{_QUOTED}|(?:[^\s'"`;&|<>\\]|\\.)++)"""
_ASSIGNMENT = rf"""[\w-]{{0,{_LONGEST_NAME}}}+(?P<sign>=|['"]?: ?|['"], | = (?=['"])| +(?!-)){_VALUE}"""
_ARGUMENTS = r"\b[^|;&\r\n]{0,800}?\s'?"
_IN_COMMANDS = {
    "mysql": rf"\w*+{_ARGUMENTS}-p{_VALUE}",
    "mariadb": rf"{_ARGUMENTS}-p{_VALUE}",
    "mongo": rf"(?:sh|dump|restore|export|import)?(?=\s){_ARGUMENTS}-p +(?!-){_VALUE}",
    "sshpass": rf" +-p *{_VALUE}",
    "docker login": rf"{_ARGUMENTS}-p +{_VALUE}",
    "redis-cli": rf"{_ARGUMENTS}-a +{_VALUE}",
    "sqlcmd": rf"{_ARGUMENTS}-P *{_VALUE}",
    "curl": rf"""{_ARGUMENTS}(?:-[a-zA-Z]*u *|--user[ =])['"]?[^\s:'"]*+:(?P<value>[^\s'"]++)""",
}
_SIGNATURE = r"""(?P<value>[^\s&;'"\\]++)"""
_IN_HEADERS_AND_QUERIES = {
    "sig=": rf"(?<=[?&;6]....){_SIGNATURE}",  # The 6 ends \u0026, which is how some programs write & in JSON.
    "signature=": rf"(?<=[?&;6-].{{10}}){_SIGNATURE}",
    "bearer": r" +(?P<value>(?![a-z]{1,15}\b(?![-.~+/=]\w))[\w.~+/=-]++)",
    "authorization": r"""['"]?: *['"]?(?:(?i:basic|bearer|token|bot|apikey) +)?+(?P<value>(?![a-z]+ )[\w.~+/=:-]++)""",
}
_IN_URLS = (
    r"""[^\s:/@]{0,256}+:(?!\d+/)(?P<value>[^\s'"]{1,1024})@""",
    r"(?P<value>[\w-]{20,256}+)@",
    # Whoever has one of these addresses can post to it.
    r"(?:hc-ping\.com/|hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/|api\.telegram\.org/bot"
    r"|cronitor\.link/p/|nosnch\.in/)(?P<value>(?:[A-Z\d]++/){0,2}[\w:-]++)",
)


class _Says(Enum):
    """What a name says of its value."""

    NOTHING = auto()
    LITTLE = auto()  # `SORT_KEY`: a secret only if the value looks random.
    LOGIN = auto()  # `SMTP_AUTH`: a secret if the value looks random or is `user:password`, and not if it is a method.
    PROBABLY = auto()  # `STRIPE_KEY`: a secret unless the value is short.
    SECRET = auto()


def is_secret(name: str, value: str) -> bool:
    """Whether a variable, option or parameter holds a secret."""
    says = _meaning(name)
    if says is _Says.NOTHING or not value or value.lower() in _NO_VALUES:
        return False
    if _compiled(r"(?:~|\.{0,2})(?:/[\w.@-]+)+/?").fullmatch(value) and ("." in value or value.islower()):
        return False  # The path of a file that holds it.
    if says is _Says.LOGIN and password_of_login(value):
        return True
    return says is _Says.SECRET or (len(value) > 5 if says is _Says.PROBABLY else is_random(value))


def is_quantity(name: str, value: str) -> bool:
    """Such as `MAX_TOKEN=2048`, whose name alone suggests a secret."""
    return value.isdigit() and not _QUANTITIES.isdisjoint(name.lower().split("_"))


def password_of_login(value: str) -> str:
    """What follows the colon in `user:password`."""
    login = _compiled(r"[^\s:]+:(?!//)(\S+)").fullmatch(value)
    return login[1] if login else ""


def is_random(value: str) -> bool:
    """Whether `value` looks generated, unlike a word, a date, a path or a host."""
    if len(value) < 12 or value.isdigit():
        return False
    changes = len(_compiled(r"[a-zA-Z](?=\d)|\d(?=[a-zA-Z])|[a-z](?=[A-Z])").findall(value))
    return (
        changes >= 3 or _compiled(r"[a-zA-Z\d]{16}|[a-zA-Z](?=\d*[a-zA-Z]*\d)[a-zA-Z\d]{9}").search(value) is not None
    )


def may_start_secret(line: str) -> bool:
    """Whether more text on this line could turn its last word into a secret."""
    lowered = line.lower()
    return any(hint in lowered for hint in _HINTS)


def is_one_word(text: str) -> bool:
    """If so, it matches no pattern, since each has a space, `=` or `:`. A colour code or a tab is not printable."""
    return " " not in text and "=" not in text and ":" not in text and text.isprintable()


def find_secrets(text: str) -> list[Span]:
    """Where the secrets are, in no order. For speed, a pattern is tried only where a plain search finds its hint."""
    lowered = text.lower() if text.isascii() else text.encode("ascii", "replace").decode().lower()
    found: list[Span] = []
    for hint in _NAME_HINTS:
        if hint in lowered:
            found += _following(text, lowered, hint, _ASSIGNMENT, _assigned)
    for hint, pattern in _IN_HEADERS_AND_QUERIES.items():
        if hint in lowered:
            found += _following(text, lowered, hint, pattern, _literal)
    if "-" in text:
        for hint, pattern in _IN_COMMANDS.items():
            if hint in text:
                found += _following(text, text, hint, pattern, _literal)
    if "://" in text:
        for pattern in _IN_URLS:
            found += _following(text, text, "://", pattern, _literal)
    return found


@lru_cache(4096)
def _meaning(name: str) -> _Says:
    if not any(hint in name.lower() for hint in (*_NAME_HINTS, "webhook")):
        return _Says.NOTHING
    words = [word.lower() for word in _compiled(r"[A-Z]?[a-z]+3?|[A-Z]+3?(?![a-z])").findall(name)]
    if "webhook" in words and words[-1] in ("webhook", "url"):
        return _Says.PROBABLY
    if not words or words[-1] in _DESCRIBING or words[0] in _SWITCHING or name in ("PWD", "OLDPWD"):
        return _Says.NOTHING
    endings = ("password", "passwd", "passphrase", "secret", "secrets", "token", "credential", "credentials", "sshpass")
    if any(word.endswith(endings) for word in words) or (len(words) > 1 and words[-1] in ("pass", "pwd")):
        return _Says.SECRET
    if words[-1] == "auth":
        return _Says.SECRET if words[0] == "rediscli" else _Says.LOGIN
    for before, word in zip(["", *words], words, strict=False):
        if (stem := word.removesuffix("s")).endswith("key"):
            kind = stem.removesuffix("key") or before
            if kind in _SECRET_KEYS or kind == "secret":
                return _Says.SECRET
            ordinary = kind in _ORDINARY_KEYS or stem != "key" or name.lstrip("-") in ("key", "keys", "Key")
            return _Says.LITTLE if ordinary else _Says.PROBABLY
    return _Says.PROBABLY if words in (["pass"], ["pwd"], ["dbpass"], ["pgpass"]) else _Says.NOTHING


def _following(
    text: str, searched: str, hint: str, pattern: str, judge: Callable[[re.Match[str]], Span | None]
) -> Iterator[Span]:
    """The secrets that `pattern` finds just after each `hint`. `searched` is `text`, perhaps in lower case."""
    match, end = _compiled(pattern).match, 0
    while (start := searched.find(hint, end)) >= 0:
        end = start + len(hint)
        if found := match(text, end):
            if span := judge(found):
                yield span
            if found.end() - found.start("value") > _LONGEST_REREAD:
                end = found.end()  # Skip the hints inside this match, so that a long word is read only once.


def _assigned(found: re.Match[str]) -> Span | None:
    """The value in `NAME=x`, `--name x`, `"name": "x"` and their like, if the name is a secret's."""
    if not (span := _literal(found)):
        return None
    text, hint_end = found.string, found.start()
    before = text[max(hint_end - _LONGEST_NAME, 0) : found.start("sign")]
    lead = before.rstrip(_NAME_LETTERS)
    name, sign, value = before[len(lead) :], found["sign"], text[span[0] : span[1]]
    is_option = name.startswith(("--", "-pass", "-token", "-secret"))
    if not is_secret(name, value) or (sign.strip("'\" ") in ("", ",") and not is_option):
        return None
    if name == "--key" and "schedtui restored " in text[max(hint_end - _LONGEST_ADVICE, 0) : hint_end].split("\n")[-1]:
        return None  # Our own advice names a once_per_period key, which the operator must be able to copy.
    if sign[0] == ":" and not name.lower().startswith("x-") and not is_random(value):
        # These are prose or names: "invalid token: expired", "token:refresh".
        is_mixed = not value.isdigit() and any(map(str.isdigit, value))
        if sign == ":" or not (name.isupper() or is_mixed):
            return None
    if sign == "=" and lead.endswith(("'", '"')) and span[0] == found.start("value"):
        # The whole word is quoted, so its value may hold characters that would otherwise end it.
        rest = rf"[^{lead[-1]}\r\n]*+" if name.startswith("-") else rf"[^{lead[-1]}\s]*+(?!\s)"
        if whole := _compiled(rest).match(text, span[0]):
            return span[0], whole.end()
    return span


def _literal(found: re.Match[str]) -> Span | None:
    """The value without its quotes. None if it only refers to a secret, as `$TOKEN` does."""
    (start, end), value = found.span("value"), found["value"]
    if value[0] in "'\"":
        start, end = start + 1, end - (len(value) > 1 and value[-1] == value[0])
    else:
        end = start + len(value.rstrip(",)]}"))
    refers = _compiled(r"\$[({]|`|\$[A-Za-z_]\w*+$").match(found.string, start, end)
    return (start, end) if start < end and not refers else None
