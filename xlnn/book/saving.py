"""Read a workbook's file, and write any file so that it is either the old one or the new one."""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from xlnn.book import limits
from xlnn.book.file_metadata import copy_attributes, copy_permissions, may_write
from xlnn.errors import FileTrouble

# A crash leaves Excel's or LibreOffice's lock file behind, and nothing tells it from a live one.
STALE_LOCK_SECONDS = 7 * 24 * 3600
# Virus scanners, the search indexer and OneDrive hold a new file for a moment.
RETRY_SECONDS = 2.0

Pieces = Sequence[bytes | memoryview]  # of one file, in order


class SavedBeside(FileTrouble):
    """The workbook could not be replaced, so the result is in another file."""


class _InUse(Exception):
    """A file must not be replaced just now. The arguments are the problem and its fix."""


def read_file(path: Path) -> bytes:
    """Return a workbook's bytes, refusing a file that is missing, unreadable or too large."""
    try:
        if path.is_dir():
            raise FileTrouble("This is a folder.", "Give the path of a workbook.", str(path))
        limits.check_size(1, path.stat().st_size, str(path))
        return path.read_bytes()
    except FileNotFoundError as error:
        raise FileTrouble("There is no such file.", "Check the path.", str(path)) from error
    except OSError as error:
        fix = "Check that you may read it, and close any program that holds it."
        raise FileTrouble(f"The file cannot be read ({error.strerror}).", fix, str(path)) from error


@contextmanager
def safely_write(path: str | os.PathLike[str], force: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is whole."""
    path = Path(path)
    check_writable(path, force)
    with refusing(path), _replacing(path, check=lambda: check_writable(path, force)) as file:
        yield file


def check_writable(path: Path, force: bool) -> None:
    """Refuse a path that cannot be written, or that is taken and not to be replaced."""
    with refusing(path):
        folder = _real(path).parent
        if not folder.is_dir():
            raise FileTrouble(f"There is no folder {folder}.", "Make it first.", str(path))
        if path.exists():
            if not path.is_file():
                raise FileTrouble("This is not a file.", "Give the name of one.", str(path))
            if not force:
                fix = "Choose another name, or use --force to replace it."
                raise FileTrouble("This file exists already.", fix, str(path))
            if not may_write(path):
                fix = "Make it writable, or save the result elsewhere with -o."
                raise FileTrouble("The file is read-only.", fix, str(path))
        if not _takes_new_files(folder):
            fix = "Save the result elsewhere with -o."
            raise FileTrouble(f"The folder {folder} is read-only.", fix, str(path))


def _takes_new_files(folder: Path) -> bool:
    """Find out by trying: on Windows, os.access says yes and tempfile then tries for ever."""
    probe = folder / f".xlnn-{os.urandom(8).hex()}"
    try:
        os.close(os.open(probe, os.O_CREAT | os.O_EXCL | getattr(os, "O_TEMPORARY", 0)))
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            return False
        raise
    with suppress(OSError):  # Windows removes it by itself
        probe.unlink()
    return True


@contextmanager
def refusing(path: Path) -> Iterator[None]:
    """Turn a failure of the disk into a refusal that names this path."""
    try:
        yield
    except _InUse as reason:
        fix = "Close it and run the command again, or save under another name with -o."
        raise FileTrouble(reason.args[0], fix, str(path)) from None
    except OSError as error:
        raise FileTrouble(
            f"The file could not be written ({error.strerror or error}), and nothing was changed.",
            "Check that the disk has room and that you may write there.",
            str(path),
        ) from error


class Destination:
    """A workbook will be saved at this path, which held `original` when it was read.

    A new file takes the permissions and attributes of the one that it is a copy of.
    """

    def __init__(
        self, path: Path, force: bool, original: bytes | None = None, copy_of: Path | None = None
    ) -> None:
        check_writable(path, force)
        self.path = path
        self._force = force
        self._original: Pieces | None = None if original is None else [original]
        self._copy_of = copy_of

    def save(self, *data: bytes | memoryview) -> None:
        """Replace the file; or, if it is open or has changed, save beside it and refuse."""
        with refusing(self.path):
            try:
                self._replace(data)
            except _InUse as reason:
                problem, fix = reason.args
                beside = self._save_beside(data)
                problem += f" It was left as it is, and the result was saved as {beside}."
                raise SavedBeside(problem, fix, str(self.path)) from None
        self._force, self._original = True, data

    def _replace(self, data: Pieces) -> None:
        def check() -> None:
            self._check_unchanged()
            self._check_closed()

        with _replacing(self.path, self._copy_of, check) as file:
            file.writelines(data)

    def _check_unchanged(self) -> None:
        fix = "Keep whichever you want, or run the command again."
        if self._original is None:
            if self.path.exists() and not self._force:
                raise _InUse("A file of this name appeared while xlnn was working.", fix)
        elif not self.path.exists() or self.path.read_bytes() != b"".join(self._original):
            raise _InUse("The workbook changed on disk while xlnn was working.", fix)

    def _check_closed(self) -> None:
        for path in {self.path, _real(self.path)} if self.path.exists() else ():
            locks = {"Excel": f"~${path.name}", "LibreOffice": f".~lock.{path.name}#"}
            for program, name in locks.items():
                if _is_live(path.with_name(name)):
                    raise _InUse(
                        f"The workbook is open in {program}.",
                        "Close it, then run the command again or use the result in its place. "
                        f"If it is not open, delete the lock file {name} beside it.",
                    )

    def _save_beside(self, data: Pieces) -> Path:
        original = self._copy_of or self.path
        names = (self.path.with_stem(f"{self.path.stem}.xlnn-{number}") for number in count(1))
        while True:
            beside = next(name for name in names if not os.path.lexists(name))
            with suppress(FileExistsError), _replacing(beside, original) as file:
                if beside.exists():  # another run took the name while this one waited its turn
                    raise FileExistsError
                file.writelines(data)
                return beside


def _is_live(lock: Path) -> bool:
    try:
        return time.time() - lock.stat().st_mtime < STALE_LOCK_SECONDS
    except OSError:
        return False


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


@contextmanager
def _replacing(
    path: Path, copy_of: Path | None = None, check: Callable[[], None] = lambda: None
) -> Iterator[BinaryIO]:
    """Yield a file to put at `path`, unless `check` objects at the last moment."""
    path = _real(path)
    originals = [each for each in (path, copy_of) if each and each.exists()]
    # Runs take turns, so they can share a name: what a killed run left, the next one clears away.
    partial = path.with_name(f".{path.name[:60]}.xlnn-partial")
    with _folder_lock(path.parent):
        partial.unlink(missing_ok=True)
        try:
            with partial.open("xb", buffering=0) as raw:
                for original in originals:
                    copy_attributes(original, partial)
                if originals:
                    copy_permissions(originals[0], partial)
                # A caller may close its file, as a text wrapper does.
                with open(raw.fileno(), "wb", closefd=False) as file:
                    yield file
                os.fsync(raw.fileno())
            _move(partial, path, check)
        finally:
            with suppress(OSError):
                partial.unlink()


def _move(partial: Path, path: Path, check: Callable[[], None]) -> None:
    deadline = time.monotonic() + RETRY_SECONDS
    while True:
        try:
            check()
            partial.replace(path)
            return
        except PermissionError as error:  # how Windows says that another program has it open
            if time.monotonic() > deadline:
                fix = "Close it, then run the command again or use the result in its place."
                raise _InUse("The file is in use by another program.", fix) from error
            time.sleep(0.05)


@contextmanager
def _folder_lock(folder: Path) -> Iterator[None]:
    """One run at a time saves in a folder. The system ends the turn of a run that is killed."""
    if sys.platform == "win32":
        handle = _wait_for_lock_file(folder / ".xlnn-lock")
    else:
        import fcntl

        handle = os.open(folder, os.O_RDONLY)
        with suppress(OSError):  # some network drives have no locks
            fcntl.flock(handle, fcntl.LOCK_EX)
    try:
        yield
    finally:
        os.close(handle)


if sys.platform == "win32":

    def _wait_for_lock_file(path: Path) -> int:
        for _ in range(6000):
            with suppress(FileExistsError, PermissionError):
                return os.open(path, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
            time.sleep(0.01)
        raise TimeoutError(f"another run has held {path} for a minute")
