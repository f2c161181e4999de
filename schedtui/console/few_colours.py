"""For a terminal with 16 colours, or with `NO_COLOR`. The nearest colour would turn the themes' soft shades to grey."""

from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter

from schedtui.console.themes import COLOURS, DARK, LIGHT

# By tone, its style in the dark theme, in the light theme, and with no colour.
_STYLES = {
    "ink": ("bright_white", "black", "none"),
    "soft": ("white", "black", "none"),
    "faint": ("white", "bright_black", "dim"),
    "rule": ("bright_black", "bright_black", "dim"),
    "accent": ("cyan", "blue", "none"),
    "good": ("bright_green", "green", "none"),
    "calm": ("green", "green", "dim"),
    "bad": ("bold bright_red", "bold red", "bold not dim"),
    "warn": ("bright_yellow", "magenta", "bold"),
    "busy": ("bright_cyan", "blue", "none"),
    "held": ("bright_magenta", "bright_blue", "none"),
    "paper": ("black", "bright_white", "none"),
}
_BACKGROUNDS = ("paper", "bar", "shade")


class FewColours(LineFilter):
    """Gives each tone a colour by its meaning. The cursor's row is in reverse, which every terminal shows."""

    def __init__(self, theme: str, *, colourless: bool) -> None:
        super().__init__()
        column = 2 if colourless else (DARK, LIGHT).index(theme)
        self._styles = {tone: Style.parse(styles[column]) for tone, styles in _STYLES.items()}
        self._tones = {Color.parse(colour).rgb: tone for tone, colour in COLOURS[theme].items()}
        self._known: dict[Style, Style] = {}

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text, style and self._plain(style)) for text, style, _ in segments]

    def _plain(self, style: Style) -> Style:
        if style not in self._known:
            fore, back = self._tone(style.color, "ink"), self._tone(style.bgcolor, "paper")
            rest = style.without_color + Style(bgcolor=self._styles["paper"].color)
            if back == "cursor":
                rest += self._styles["ink"] + Style(reverse=True)
            elif back not in _BACKGROUNDS:  # The cursor of a text field, which is itself in reverse.
                rest += self._styles["ink"] + Style(underline=True)
            else:
                rest += self._styles.get(fore, self._styles["rule"])
            self._known[style] = rest
        return self._known[style]

    def _tone(self, colour: RichColor | None, default: str) -> str:
        if colour is None:
            return default
        wanted = colour.get_truecolor()
        return self._tones[
            min(self._tones, key=lambda rgb: sum((a - b) ** 2 for a, b in zip(rgb, wanted, strict=True)))
        ]
