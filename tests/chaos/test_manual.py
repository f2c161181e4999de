import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_each_gap_in_the_manual_names_a_test_that_exists():
    section = (ROOT / "docs/servers.md").read_text().partition("## The gaps")[2].partition("\n## ")[0]
    gaps = [line for line in section.splitlines() if line.startswith("| ")][1:]
    assert len(gaps) >= 10
    for gap in gaps:
        ((path, name),) = re.findall(r"`(tests/\S+\.py)::(\w+)`", gap)
        assert f"\ndef {name}(" in (ROOT / path).read_text(), gap
