"""Builds Textual's `Content` from text and tones, so that users' text is never markup or a control sequence."""

from collections.abc import Iterable
from functools import lru_cache

from rich.cells import cell_len
from textual.content import Content

from schedtui.console.themes import TONES
from schedtui.presentation.formats import without_middle
from schedtui_engine.text.sanitising import one_line

Part = str | tuple[str, str] | Content  # A tuple is text and its tone.

BLANK = Content()
_LABEL_TONE = "not bold faint"
_LONGEST_NAME = 34  # Cells. Two fit in a line of a dialog.


@lru_cache(maxsize=256)
def style(tone: str) -> str:
    """A tone is a Textual style in which the themes' names stand for colours, such as `bold bad on cursor`."""
    return " ".join(f"${word}" if word in TONES else word for word in tone.split())


def line(*parts: Part) -> Content:
    """Equal texts and tones give the very same object, so a table can tell cheaply that a cell has not changed."""
    if Content not in map(type, parts):
        return _assembled_once(*parts)
    return parts[0] if len(parts) == 1 and isinstance(parts[0], Content) else _assembled(*parts)


def joined(parts: Iterable[Part], separator: str = " · ") -> Content:
    """Empty parts are left out."""
    return line((separator, _LABEL_TONE)).join([each for each in map(line, parts) if each])


def key_hint(key: str, words: str) -> Content:
    """A capital has another tone, since it changes something."""
    return line((key, "bold warn" if key.isupper() else "bold accent"), (f" {words}", "soft"))


def fit(content: Content, width: int, *, right: bool = False) -> Content:
    """Pads it, or cuts it with an ellipsis, to exactly `width` cells."""
    spare = width - content.cell_length
    return content.pad_left(spare) if right and spare > 0 else content.truncate(max(width, 0), ellipsis=True, pad=True)


def spread(left: Content, right: Content, width: int) -> Content:
    """If both do not fit, `left` is cut."""
    return line(fit(left, width - right.cell_length), right)


def fact(label: str, *parts: Part, width: int = 9) -> Content:
    return line((label.ljust(width), _LABEL_TONE), *parts)


def wrap(content: Content, width: int) -> list[Content]:
    """The later lines of a `fact` are indented past its label."""
    if content.cell_length <= width or width < 8:
        return [content]
    first = content.spans[0] if content.spans else None
    indent = first.end if first and not first.start and first.style == style(_LABEL_TONE) else 0
    if not 0 < indent < width // 2:
        return content.wrap(width)
    head, *rest = content[indent:].wrap(width - indent)
    return [line(content[:indent], head), *(each.pad_left(indent) for each in rest)]


def centred(lines: Iterable[Content], width: int, height: int) -> list[Content]:
    rows = [row.rstrip() if row is not each else row for each in lines for row in wrap(each, min(width - 2, 90))]
    above = [BLANK] * ((height - len(rows)) * 2 // 5)
    return above + [row.pad_left(max((width - row.cell_length) // 2, 0)) for row in rows]


def message(headline: str, advice: str = "", tone: str = "") -> list[Content]:
    """What a pane says in place of its contents."""
    return [line((headline, f"bold {tone}")), line((advice, "soft"))]


def some(names: Iterable[str], most: int = 6) -> str:
    """Lists the first few different names, and counts the rest."""
    different = list(dict.fromkeys(names))
    shown = (without_middle(name, _LONGEST_NAME, cell_len) for name in different[:most])
    return ", ".join(shown) + (f" and {len(different) - most:,} more" if different[most:] else "")


def _assembled(*parts: Part) -> Content:
    return Content.assemble(*map(_literal, parts), strip_control_codes=False)


# A `Content` cannot be a part here, since it compares equal to any other with its text.
_assembled_once = lru_cache(maxsize=2048)(_assembled)


def _literal(part: Part) -> str | tuple[str, str] | Content:
    if isinstance(part, Content):
        return part
    text, tone = (part, "") if isinstance(part, str) else part
    text = text if text.isprintable() else one_line(text)
    return (text, style(tone)) if text and tone else text
