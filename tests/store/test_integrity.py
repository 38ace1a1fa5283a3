import hashlib
import os
import shutil
import stat
import subprocess
import zipfile
from pathlib import Path

import msgspec
import pytest

from filingloop import api
from filingloop.jobs.fingerprints import content_key
from filingloop.jobs.ingest import load_document, parsed_earlier, stored_copy
from filingloop.schemas.errors import UnreadableFiling
from filingloop.store.workspace import Workspace
from tests.helpers import HARBORLINE

QUESTION = "What was total revenue for the latest fiscal year?"
CONTENT = content_key(HARBORLINE.read_bytes(), HARBORLINE.name)


def corrupt_stored_file(directory):
    (path,) = Path("filingloop-data", directory).glob(f"*/{CONTENT}*")
    data = path.read_bytes()
    assert b"1,284,600" in data
    path.write_bytes(data.replace(b"1,284,600", b"1,984,600"))


def get_mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.fixture
def workspace(here, models):
    """With a copy of Harborline's filing submitted as filing.html."""
    shutil.copy(HARBORLINE, "filing.html")
    api.submit("filing.html", QUESTION)
    return Workspace(Path("filingloop-data"))


def test_a_damaged_copy_is_repaired_from_the_original_on_read(workspace):
    corrupt_stored_file("stored-filings")
    assert "1,984,600" not in load_document(workspace, CONTENT).text
    assert workspace.filings.get(CONTENT) == HARBORLINE.read_bytes()


def test_a_damaged_copy_is_repaired_from_an_archive(here, models):
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.write(HARBORLINE, "2025/filing.html")
    api.submit("all.zip", QUESTION)
    corrupt_stored_file("stored-filings")
    assert stored_copy(Workspace(Path("filingloop-data")), CONTENT) == HARBORLINE.read_bytes()


def test_a_changed_original_does_not_repair_a_copy(workspace):
    corrupt_stored_file("stored-filings")
    Path("filing.html").write_text("<p>Another filing</p>")
    with pytest.raises(UnreadableFiling, match="damaged"):
        stored_copy(workspace, CONTENT)


def test_a_batch_fails_on_a_lost_copy_and_the_same_command_recovers_it(workspace):
    corrupt_stored_file("stored-filings")
    Path("filing.html").rename("moved.html")
    (failure,) = api.retry(api.batches()[0].batch).failures
    assert "damaged" in failure.cause
    Path("moved.html").rename("filing.html")
    assert api.ask("filing.html", QUESTION)["value"].to_list() == [1_284_600_000]


def test_a_damaged_parse_is_made_again(workspace):
    expected = load_document(workspace, CONTENT)
    corrupt_stored_file("stored-documents")
    assert load_document(workspace, CONTENT) == expected


def test_a_parse_without_a_checksum_from_an_earlier_version_still_opens(workspace):
    expected = load_document(workspace, CONTENT)
    workspace.store.put(f"stored-documents/{CONTENT[:2]}/{CONTENT}.earlier", msgspec.msgpack.encode(expected))
    assert parsed_earlier(workspace, CONTENT, "earlier") == expected


def test_a_stored_file_and_its_directory_are_synced(here, monkeypatch):
    workspace, synced_inodes, fsync = Workspace(here / "workspace", create=True), [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: synced_inodes.append(os.fstat(file).st_ino) or fsync(file))
    workspace.filings.put(hashlib.sha256(b"text").hexdigest(), b"text")
    (path,) = workspace.folder.glob("stored-filings/*/*")
    assert synced_inodes == [path.stat().st_ino, path.parent.stat().st_ino]


def test_a_store_directory_is_private(here, models, monkeypatch):
    monkeypatch.setenv("FILINGLOOP_STORE", str(here / "store"))
    api.submit(HARBORLINE, QUESTION)
    assert {get_mode(path) for path in here.glob("store/**") if path.is_dir()} == {0o700}


@pytest.mark.parametrize(("directory", "expected"), [("filingloop-data", []), (".", [".gitignore"])])
def test_git_ignores_the_workspace_but_not_the_users_files(here, models, directory, expected):
    subprocess.run(["git", "init", "--quiet"], check=True)
    shutil.copy(HARBORLINE, "filing.html")
    api.submit("filing.html", QUESTION, workspace=directory)
    untracked = subprocess.check_output(["git", "ls-files", "--others", "--exclude-standard"], text=True)
    assert untracked.split() == [*expected, "filing.html"]
    assert get_mode(Path(directory, "filingloop.db")) == 0o600
