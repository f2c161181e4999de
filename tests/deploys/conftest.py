import pytest


@pytest.fixture(autouse=True)
def witness_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home"))
