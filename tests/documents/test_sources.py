import io
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import fsspec
import pytest

from filingloop.documents import limits
from filingloop.documents.sources import Locations, fetch
from filingloop.schemas.errors import BadInput


def fetched(*arguments, ignore=()):
    return {each.path: each.error or each.data for location in Locations(arguments, ignore) for each in fetch(location)}


def zipped(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return output.getvalue()


def write(files):
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)


def test_a_folder_gives_its_filings_but_not_its_clutter(here):
    write(
        {"in/a.HTML": b"a", "in/deep/b [1].txt": b"b", "in/.DS_Store": b"", "in/index.csv": b"", "in/work/x.txt": b""}
    )
    Path("in/deep/loop").symlink_to(here / "in")
    assert fetched("in", "in/a.HTML", ignore=[Path("in/work")]) == {"in/a.HTML": b"a", "in/deep/b [1].txt": b"b"}
    assert fetched("in/**/*.HTML").keys() >= {"in/a.HTML"}
    assert fetched("in/deep/b [1].txt") == {"in/deep/b [1].txt": b"b"}


def test_archives_within_archives(here):
    inner = zipped({"c.txt": b"c", "__MACOSX/._c.txt": b""})
    with tarfile.open("all.TAR.GZ", "w:gz") as archive:
        for name, data in {"./q1/b.txt": b"b", "inner.zip": inner}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    assert fetched("all.TAR.GZ") == {"all.TAR.GZ/q1/b.txt": b"b", "all.TAR.GZ/inner.zip/c.txt": b"c"}


def test_a_tar_that_repeats_a_name_and_is_cut_short(here):
    with tarfile.open("all.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        for data in (b"1", b"2", b"3"):
            member = tarfile.TarInfo("a.txt")
            member.size = 1
            archive.addfile(member, io.BytesIO(data))
    write({"all.tar": Path("all.tar").read_bytes()[:2148]})
    assert fetched("all.tar") == {
        "all.tar/a.txt": b"1",
        "all.tar/a (2).txt": b"2",
        "all.tar": "the file cannot be read: it is cut short or damaged",
    }


def test_a_bad_archive_costs_only_itself(here, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.MEGABYTE)
    nested = b"text"
    for name in ("a.txt", "3.zip", "2.zip", "1.zip"):
        nested = zipped({name: nested})
    write({"in/cut.zip": zipped({"a.txt": b"a"})[:30], "in/deep.zip": nested, "in/good.txt": b"good"})
    write({"in/huge.zip": zipped({"a.txt": bytes(5 * limits.MEGABYTE)}), "in/large.txt": bytes(2 * limits.MEGABYTE)})
    assert fetched("in") == {
        "in/cut.zip": "the file cannot be read: it is cut short or damaged",
        "in/deep.zip/1.zip/2.zip/3.zip": "archives are nested deeper than the limit of 3",
        "in/good.txt": b"good",
        "in/huge.zip": "the archive unpacks to more than the limit of 200 times its size",
        "in/large.txt": "the file holds more than the limit of 1 MB",
    }


def test_urls_are_fetched_and_shown_without_their_secrets(here):
    write({"in/a.txt": b"a", "in/b.zip": zipped({"b.txt": b"b"})})
    assert fetched(f"file://{here}/in/*.txt") == {f"{here}/in/a.txt": b"a"}
    fsspec.filesystem("memory").pipe("/bucket/a.txt", b"a")
    assert fetched("memory://bucket") == {"memory:///bucket/a.txt": b"a"}
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="in")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        found = fetched(f"http://ana:hunter2@{host}/a.txt", f"http://{host}/b.zip?signature=hunter2")
        with pytest.raises(BadInput) as refusal:
            fetched(f"http://ana:hunter2@{host}/missing.txt")
        server.shutdown()
    assert found == {f"http://{host}/a.txt": b"a", f"http://{host}/b.zip/b.txt": b"b"}
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("argument", ["missing.pdf", "*.pdf", "."])
def test_an_argument_that_names_nothing_is_an_error(here, argument):
    with pytest.raises(BadInput, match="no filings were found"):
        fetched(argument)


@pytest.mark.parametrize("metadata", ["reportPackage.json", "taxonomyPackage.xml"])
def test_an_xbrl_report_package_is_one_filing(here, metadata):
    package = zipped({f"acme/META-INF/{metadata}": b"{}", "acme/reports/a.xhtml": b"a", "acme/acme.xsd": b"b"})
    write({"in/acme.zip": package, "in/acme.xbri": package, "in/all.zip": zipped({"inner.zip": package})})
    assert fetched("in") == dict.fromkeys(["in/acme.xbri", "in/acme.zip", "in/all.zip/inner.zip"], package)
