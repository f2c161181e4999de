import pytest

from tests.support.world import World


@pytest.fixture
def world(tmp_path):
    made = World(str(tmp_path / "state.db"))
    with made.store:
        yield made
