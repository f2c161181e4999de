"""`metrics`, and the server behind `work --metrics-port`."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from schedtui.cli.declaring import command
from schedtui.cli.documents import print_json_list
from schedtui.cli.invocation import Invocation
from schedtui_engine.base.errors import BadInput, StoreError
from schedtui_engine.operations.operator import Operator, open_for_reading
from schedtui_engine.operations.queries.metrics import Gauge, measure, store_is_down

if TYPE_CHECKING:
    from collections.abc import Callable

    from prometheus_client import CollectorRegistry


@command("metrics", ("metrics > schedtui.tmp && mv schedtui.tmp schedtui.prom", "For node_exporter's textfile folder"))
def metrics(invocation: Invocation) -> None:
    """Print metrics in Prometheus's text format."""
    if invocation.json:
        gauges = measure(invocation.reader())
        print_json_list({"name": g.name, "labels": s.labels, "value": s.value} for g in gauges for s in g.samples)
        return
    registry = _registry(lambda: measure(invocation.reader()))
    from prometheus_client import generate_latest

    sys.stdout.write(generate_latest(registry).decode())


@contextmanager
def serving(invocation: Invocation, address: str) -> Iterator[str]:
    """Gives the URL. Each scrape has a connection of its own, so that none can hold up the runner."""
    found = re.fullmatch(r"(?:\[?([\w.:%-]+?)\]?:)?(\d{1,5})", address, re.ASCII)
    if not found or int(found[2]) > 65535:
        raise BadInput(f"--metrics-port takes PORT or HOST:PORT, such as 9464 or 0.0.0.0:9464, not {address[:60]!r}")
    host, settings, clock = found[1] or "127.0.0.1", invocation.settings, invocation.clock

    def scrape() -> list[Gauge]:
        try:
            with open_for_reading(settings, clock) as store:
                return measure(Operator(store, settings, clock))
        except StoreError:
            return store_is_down()

    registry = _registry(scrape)
    from prometheus_client import start_http_server

    try:
        server, _ = start_http_server(int(found[2]), host, registry)
    except (OSError, UnicodeError) as error:
        raise BadInput(f"cannot serve metrics on {host}:{found[2]}: {error}") from None
    try:
        yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}/metrics"
    finally:
        server.shutdown()
        server.server_close()


def _registry(read: "Callable[[], list[Gauge]]") -> "CollectorRegistry":
    try:
        from prometheus_client import CollectorRegistry
        from prometheus_client.core import Metric
        from prometheus_client.registry import Collector
    except ModuleNotFoundError:
        raise BadInput(
            """metrics need the `metrics` extra. In schedtui's folder, run: pip install ".[metrics]\""""
        ) from None

    class Gauges(Collector):
        def collect(self) -> Iterator[Metric]:
            for gauge in read():
                family = Metric(gauge.name, gauge.meaning, "gauge")
                for sample in gauge.samples:
                    family.add_sample(gauge.name, sample.labels, sample.value)
                yield family

    registry = CollectorRegistry()
    registry.register(Gauges())
    return registry
