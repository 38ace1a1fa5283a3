"""Durable renames and private directories, for the file store, the models and users' output files."""

import errno
import os
import stat
from pathlib import Path


def sync_path(path: Path) -> None:
    """Flushes a file, or a directory's entries, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network file systems cannot sync a directory
            raise
    finally:
        os.close(descriptor)


def replace_durably(source: Path, target: Path) -> None:
    """After a power failure, `target` has either its old content or all of `source`."""
    sync_path(source)
    source.replace(target)
    sync_path(target.parent)


def make_private_directory(directory: Path) -> None:
    """Also creates its parents. Below a setgid directory, which a group shares on purpose, the group keeps access."""
    if not directory.is_dir():
        make_private_directory(directory.parent)
        directory.mkdir(mode=0o770 if directory.parent.stat().st_mode & stat.S_ISGID else 0o700, exist_ok=True)
