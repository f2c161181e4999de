"""A runner with no terminal. Its settings come as JSON on standard input.

With a request's id as its argument it serves that request alone. Without one it works until it is stopped.
"""

import sys

from msgspec import json

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import SchedtuiError
from schedtui_engine.config.env_file import export
from schedtui_engine.config.settings import Settings
from schedtui_engine.runner import launch
from schedtui_engine.runner.observer import Observer

if __name__ == "__main__":
    settings = json.decode(sys.stdin.buffer.read(), type=Settings)
    try:
        export(settings)
        if sys.argv[1:]:
            launch.serve_request(settings, Clock(), Observer(), sys.argv[1])
        else:
            launch.work(settings, Clock(), Observer())
    except SchedtuiError as error:
        sys.exit(str(error))
