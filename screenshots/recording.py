"""The README's recording: the real console on the demo, as an SVG that steps through its screens."""

import asyncio
import html
import re
from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from schedtui.console.themes import COLOURS, DARK
from schedtui.demo import shop
from schedtui.demo.history import shop_release
from schedtui_engine.base.clock import ManualClock
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.ledger import Row
from schedtui_engine.planning.snapshot import Purpose
from schedtui_engine.runner.simulation import Performance, Simulation
from schedtui_engine.store.opening import open_store
from screenshots.scenes import NOW, console_on, play, settle

_COLUMNS, _ROWS = 106, 26
_CELL, _LINE, _MARGIN, _CAPTION = 9, 19, 12, 40  # Pixels.
_TONES = COLOURS[DARK]
_RUNS = re.compile(r"[!-~]+(?: [!-~]+)*|(\S)\1*")  # A symbol may come from another font, so it is placed by itself.

_WHY = "w", "Why did the backup not run?"
_REPLAY = "C y", "Replay exactly that"
_STORY = (  # The keys, the seconds on show, and the caption.
    ("", 3, ("", "Last night, no server ticked for three hours")),
    ("4", 3, ("4", "Every slot of the outage is accounted for")),
    ("1 j j", 0.8, _WHY),
    ("w", 3.7, _WHY),
    ("escape d", 3.5, ("d", "The dry run shows what would be replayed")),
    ("C", 1.5, _REPLAY),
    ("y", 0.3, _REPLAY),
)
_EACH_RUN, _AT_THE_END = 0.25, 2


class Frame(NamedTuple):
    lines: list[list[Segment]]
    seconds: float
    caption: tuple[str, str]  # The keys, and the words.


async def record(settings: Settings) -> list[Frame]:
    """It replays the outage, so it changes the state."""
    console, frames, loop = console_on(settings), list[Frame](), asyncio.get_running_loop()

    def screen() -> list[list[Segment]]:
        return [list(strip.simplify()) for strip in console.screen._compositor.render_strips()]

    async def once_it_shows(text: str, seconds: float) -> None:
        async with asyncio.timeout(60):
            while not any(text in "".join(each.text for each in line) for line in screen()):
                await settle(pilot)
        frames.append(Frame(screen(), seconds, _REPLAY))

    def perform(row: Row) -> Performance:
        ended = len(frames) - len(_STORY)
        text = f"{ended} succeeded" if ended else "1 running"
        asyncio.run_coroutine_threadsafe(once_it_shows(text, _EACH_RUN), loop).result()
        return Performance(seconds=shop.usual_seconds(row.task))

    async with console.run_test(size=(_COLUMNS, _ROWS)) as pilot:
        for keys, seconds, caption in _STORY:
            await play(pilot, keys)
            frames.append(Frame(screen(), seconds, caption))
        with open_store(settings.location, settings.prefix, clock=(clock := ManualClock(NOW))) as store:
            await asyncio.to_thread(
                Simulation(store, shop_release(NOW), settings, clock, perform).tick, Purpose.REQUEST
            )
        await once_it_shows("Finished", _AT_THE_END)
    return frames


def as_svg(frames: list[Frame]) -> str:
    """The frames lie one below the other, and move up in steps. A line that several have is stored once."""
    width, height = _COLUMNS * _CELL + 2 * _MARGIN, _ROWS * _LINE + _MARGIN + _CAPTION
    lines: dict[str, int] = {}
    classes: dict[str, int] = {}
    drawn = []
    for number, frame in enumerate(frames):
        ids = (lines.setdefault(_line(each, classes), len(lines)) for each in frame.lines)
        uses = "".join(f'<use href="#l{id}" y="{row * _LINE}"/>' for row, id in enumerate(ids))
        keys, words = frame.caption
        caption = f'<tspan fill="{_TONES["warn"]}">{keys}</tspan>{" · " if keys else ""}{words}'
        drawn.append(
            f'<g transform="translate({_MARGIN} {number * height + _MARGIN})">{uses}'
            f'<text class="caption" x="{width // 2 - _MARGIN}" y="{_ROWS * _LINE + 26}">{caption}</text></g>'
        )
    *starts, total = accumulate((frame.seconds for frame in frames), initial=0.0)
    steps = "".join(f"{at / total:.2%}{{transform:translateY({-n * height}px)}}" for n, at in enumerate(starts))
    style = (
        "text{font:15px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;font-variant-ligatures:none}"
        f".caption{{font:bold 17px system-ui,sans-serif;text-anchor:middle;fill:{_TONES['ink']}}}"
        f"#frames{{animation:play {total:g}s step-end infinite}}@keyframes play{{{steps}}}"
        "@media(prefers-reduced-motion:reduce){#frames{animation:none}}"
    ) + "".join(f".c{number}{{{rule}}}" for rule, number in classes.items())
    parts = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}">',
        f"<style>{style}</style><defs>",
        *(f'<g id="l{id}">{line}</g>' for line, id in lines.items()),
        f'</defs><rect width="{width}" height="{height}" rx="8" fill="{_TONES["paper"]}"/><g id="frames">',
        *drawn,
        "</g></svg>\n",
    )
    return "\n".join(parts)


def _line(segments: list[Segment], classes: dict[str, int]) -> str:
    def named(rule: str) -> str:
        return f'class="c{classes.setdefault(rule, len(classes))}"'

    backs: list[tuple[str, int, int]] = []
    texts, x = [], 0
    for text, style, _ in segments:
        if style and style.reverse and text in "▁▂▃▄▅▆▇":  # The end of a scrollbar, which no font fills exactly.
            text, style = " " * cell_len(text), Style()
        fore, back = _colours(style or Style())
        end = x + cell_len(text) * _CELL
        backs.append((back, backs.pop()[1] if backs and backs[-1][0] == back else x, end))
        rule = f"fill:{fore}" + (";font-weight:bold" if style and style.bold else "")
        for run in _RUNS.finditer(text):
            start, length = x + cell_len(text[: run.start()]) * _CELL, cell_len(run[0]) * _CELL
            spread = f' textLength="{length}"' if run[0][1:] else ""
            texts.append(f'<text {named(rule)} x="{start}" y="14"{spread}>{html.escape(run[0], quote=False)}</text>')
        x = end
    boxes = (
        f'<rect {named(f"fill:{colour}")} x="{start}" width="{end - start}" height="{_LINE + 0.5}"/>'
        for colour, start, end in backs
        if colour != _TONES["paper"]
    )
    return "".join((*boxes, *texts))


def _colours(style: Style) -> tuple[str, str]:
    fore = style.color.get_truecolor().hex if style.color else _TONES["ink"]
    back = style.bgcolor.get_truecolor().hex if style.bgcolor else _TONES["paper"]
    return (back, fore) if style.reverse else (fore, back)
