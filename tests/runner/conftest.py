import pytest

from tests.support.site import Site


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "app") as site:
        yield site
