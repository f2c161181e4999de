"""Makes every picture in this folder, and the recording, from the demo."""

import asyncio
import os
import tempfile
from pathlib import Path

from screenshots.recording import as_svg, record
from screenshots.scenes import PICTURES, make_state, picture

if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory() as folder:
        settings = make_state(f"{folder}/shop.db")
        for scene in PICTURES:
            svg = asyncio.run(picture(settings, scene))
            Path(__file__).with_name(f"{scene}.svg").write_text(svg, encoding="utf-8")
        svg = as_svg(asyncio.run(record(settings)))  # It changes the state, so it comes last.
        Path(__file__).with_name("recording.svg").write_text(svg, encoding="utf-8")
