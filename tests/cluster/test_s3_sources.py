from uuid import uuid4

import fsspec
import pytest

from filingloop.jobs.runtimes import get_local_runtime, register_runtime
from filingloop.store.workspace import Workspace
from tests import servers
from tests.documents.test_sources import fetched

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def s3_server():
    with servers.S3() as server:
        yield server


@pytest.fixture
def file_system(s3_server, monkeypatch):
    """A client of its own, whose writes the product's cached client does not see."""
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    yield fsspec.filesystem("s3", skip_instance_cache=True)
    fsspec.get_filesystem_class("s3").clear_instance_cache()


@pytest.mark.parametrize("pattern", ["*.txt", ""])
def test_a_second_listing_sees_new_files(file_system, pattern):
    directory = f"s3://filings/{uuid4().hex}"
    file_system.pipe(f"{directory}/a.txt", b"a")
    assert list(fetched(f"{directory}/{pattern}").values()) == [b"a"]
    file_system.pipe(f"{directory}/b.txt", b"b")
    assert list(fetched(f"{directory}/{pattern}").values()) == [b"a", b"b"]


def test_a_runtime_is_registered_in_an_object_store(file_system, here):
    register_runtime(workspace := Workspace(here / "workspace", create=True))
    assert workspace.store.folders("runtimes") == {get_local_runtime()}
