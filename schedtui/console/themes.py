"""The two themes. Each tone is a variable, for the stylesheet and for drawn text."""

from rich.color import parse_rgb_hex
from rich.terminal_theme import TerminalTheme
from textual.theme import Theme

_DARK = {
    "ink": "#d6dbe6",
    "paper": "#11141b",
    "bar": "#1a1f2b",
    "cursor": "#263149",
    "rule": "#343c50",
    "faint": "#7f8aa5",
    "soft": "#a6afc4",
    "accent": "#7fb0ff",
    "good": "#6fcf97",
    "calm": "#4a9670",
    "bad": "#ff7a85",
    "warn": "#f0bd66",
    "busy": "#5fd4e8",
    "held": "#bb9df5",
    "shade": "#3a2e22",
}
_LIGHT = {
    "ink": "#232936",
    "paper": "#fbfaf7",
    "bar": "#edebe4",
    "cursor": "#dae5f8",
    "rule": "#c9c8c2",
    "faint": "#666c79",
    "soft": "#4d5464",
    "accent": "#1f5fc9",
    "good": "#157043",
    "calm": "#2f8259",
    "bad": "#bd2535",
    "warn": "#8a5800",
    "busy": "#056c80",
    "held": "#7146c2",
    "shade": "#f6e3c0",
}
DARK, LIGHT = "schedtui-dark", "schedtui-light"
TONES = frozenset(_DARK)
COLOURS = {DARK: _DARK, LIGHT: _LIGHT}


def themes() -> list[Theme]:
    return [
        Theme(
            name=name,
            dark=name == DARK,
            primary=tones["accent"],
            accent=tones["accent"],
            success=tones["good"],
            warning=tones["warn"],
            error=tones["bad"],
            foreground=tones["ink"],
            background=tones["paper"],
            surface=tones["bar"],
            panel=tones["cursor"],
            variables={**tones, "input-selection-background": tones["rule"]},
        )
        for name, tones in COLOURS.items()
    ]


def output_colours(theme: str) -> TerminalTheme:
    """The eight colours that a task can ask for, in the theme's own shades."""
    tones = {name: parse_rgb_hex(colour[1:]) for name, colour in COLOURS[theme].items()}
    names = ("faint", "bad", "good", "warn", "accent", "held", "busy", "ink")
    return TerminalTheme(tones["paper"], tones["ink"], [tones[name] for name in names])
