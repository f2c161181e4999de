import pytest

from tests.support.site import Site


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "app", TMPDIR=str(tmp_path), XDG_STATE_HOME=str(tmp_path)) as made:
        yield made
