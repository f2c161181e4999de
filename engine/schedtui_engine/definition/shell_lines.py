"""The little that can be told about a shell's command line without running it."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise

# What a shell runs by itself, with no program of that name.
BUILT_IN = frozenset(
    {"!", ".", ":", "[", "[[", "{", "}", "alias", "case", "cd", "command", "do", "done", "echo", "elif", "else"}
    | {"esac", "eval", "exec", "exit", "export", "false", "fi", "for", "hash", "if", "kill", "printf", "pwd", "read"}
    | {"set", "source", "test", "then", "time", "trap", "true", "type", "ulimit", "umask", "unset", "until", "wait"}
    | {"while"}
)
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")

_SEPARATORS = frozenset({";", "&&", "||", "|", "&", "("})
# After one of these, only the shell knows where a program is looked for, or whether it is needed.
_UNCERTAIN = frozenset(
    {".", "source", "export", "eval", "alias", "function", "if", "case", "for", "while", "until", "test", "[", "[["}
    | {"command", "which", "type", "hash", "bg", "break", "continue", "declare", "disown", "fg", "getopts", "jobs"}
    | {"let", "local", "popd", "pushd", "readonly", "return", "shift", "shopt", "times", "typeset", "unalias"}
)
_NO_COMMAND_FOLLOWS = ("<<", "((", "()")
_PIPE = re.compile(r"\)*\|&?\(*")
_PROGRAM = re.compile(r"(?!\d+$)\w[\w.+-]*")
# A comment, an operator, a word, or a quote that is left open. shlex would take longer than the whole load.
_TOKEN = re.compile(r"""#[^\n]*+|([;&|()<>]++|(?:[^\s;&|()<>'"\\]++|'[^']*+'|"(?:[^"\\]|\\.)*+"|\\.)++|\S)""", re.S)


def words_of(line: str) -> list[str] | None:
    """The words and operators, each with its quotes. None if a quote or a parenthesis is left open."""
    words = list(filter(None, _TOKEN.findall(line)))
    if not {"'", '"', "\\"}.isdisjoint(words) or line.count("$(") > line.count(")") or line.count("`") % 2:
        return None
    return words


def unquoted(word: str) -> str:
    return "".join(shlex.split(word)) if "'" in word or '"' in word or "\\" in word else word


def hides_failures(line: str) -> bool:
    """Whether the line has a pipe, and does not set the shell's pipefail itself."""
    words = words_of(line) or [] if "|" in line else []
    return "pipefail" not in words and any(map(_PIPE.fullmatch, words))


def programs(words: Sequence[str]) -> Iterator[str]:
    """The names that the shell is sure to look for in PATH."""
    starts = True
    for word, following in pairwise([*words, ""]):
        if word.startswith(_NO_COMMAND_FOLLOWS):
            return
        if starts:
            name = unquoted(word)
            if name in _UNCERTAIN or word.startswith("PATH=") or (word not in _SEPARATORS and following[:1] == "("):
                return
            if name not in BUILT_IN and _PROGRAM.fullmatch(name):
                yield name
        starts = word in _SEPARATORS or (starts and bool(ASSIGNMENT.match(word)))
