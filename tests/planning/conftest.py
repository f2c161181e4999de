import pytest

from tests.support.world import World


@pytest.fixture
def world(any_state):
    world = World(*any_state)
    with world.store:
        yield world


@pytest.fixture
def local_world(tmp_path):
    """For long stories, which would say nothing new about other stores."""
    world = World(str(tmp_path / "state.db"))
    with world.store:
        yield world


@pytest.fixture
def fleet(shared_state):
    world = World(*shared_state)
    with world.store:
        yield world
