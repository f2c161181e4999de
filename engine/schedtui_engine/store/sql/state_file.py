"""Creates SQLite's file: private, and owned by whoever owns the place where it goes."""

import os
from contextlib import suppress
from pathlib import Path

DEFAULT_FOLDER = ".schedtui"


def create_state_file(path: Path) -> None:
    """Does nothing where another process got there first."""
    _create_folder(path.parent)
    _create_file(path, b"")


def _create_folder(folder: Path) -> None:
    if folder.exists():
        return
    _create_folder(folder.parent)
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
        _hand_over(folder)
        if folder.name == DEFAULT_FOLDER:
            _create_file(folder / ".gitignore", b"*\n")


def _create_file(path: Path, content: bytes) -> None:
    with suppress(FileExistsError), os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        _hand_over(path)
        file.write(content)


def _hand_over(path: Path) -> None:
    """What root makes in an application's folder must not lock the application out. SQLite does so for its WAL."""
    if os.geteuid() == 0 and (folder := path.parent.stat()).st_uid != 0:
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)
