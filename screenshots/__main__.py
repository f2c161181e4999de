"""Makes every picture in this folder from the demo."""

import asyncio
import os
import re
import tempfile
from pathlib import Path

from schedtui.demo.history import make_history
from schedtui_engine.config.settings import Settings
from screenshots.scenes import NOW, SCENES, console_on, play

SIZE = (124, 36)


async def picture(settings: Settings, keys: str) -> str:
    console = console_on(settings)
    async with console.run_test(size=SIZE) as pilot:
        await play(pilot, keys)
        svg = console.export_screenshot(title="schedtui demo", simplify=True)
    # Rich links a web font, which a README's image may not load anyway.
    return re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory() as folder:
        settings = make_history(f"{folder}/shop.db", NOW, frozen=True)
        for name, keys in SCENES.items():
            Path(__file__).with_name(f"{name}.svg").write_text(asyncio.run(picture(settings, keys)), encoding="utf-8")
