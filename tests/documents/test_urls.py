import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filingloop import api
from filingloop.documents.questions import FilingNames
from filingloop.documents.sources import is_markdown
from filingloop.schemas.errors import BadInput
from filingloop.schemas.secrets import hidden
from filingloop.schemas.urls import redact_url
from tests.documents.test_sources import fetched, zipped
from tests.helpers import HARBORLINE, filingloop

SECRET = "hunter2"


class CompanyHandler(BaseHTTPRequestHandler):
    """Serves the company that the request names anywhere in its path or query."""

    def do_GET(self):
        body = b"birch" if "birch" in self.path else b"alder"
        if ".zip" in self.path:
            body = zipped({"a.txt": body})
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def base_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), CompanyHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://host/f.html/?sig=hunter2", "https://host/f.html/"),
        ("https://host/get?id=7&X-Amz-Signature=hunter2&year=2024", "https://host/get?id=7&year=2024"),
        ("https://host/ix?doc=/a/b.htm&k=hunter2", "https://host/ix?doc=%2Fa%2Fb.htm"),
        ("https://host/get?doc=https%3A%2F%2Fother%2Fa%3Fsig%3Dhunter2", "https://host/get"),
        ("https://host/a.pdf?hunter2", "https://host/a.pdf"),
        ("https://host/a.pdf#access_token=hunter2", "https://host/a.pdf"),
        ("https://host/a.pdf;jsessionid=hunter2?id=1", "https://host/a.pdf?id=1"),
        ("https://ana:hun/ter@2@host:8080/a.pdf", "https://host:8080/a.pdf"),
        ("https://hunter2@host/a.pdf", "https://host/a.pdf"),
        ("https:/ana:hunter2@host/q.csv", "https:/host/q.csv"),
        ("https://host:8080/@ana/a.pdf", "https://host:8080/@ana/a.pdf"),
        ("zip://*.txt::https://ana:hunter2@host/a.zip?sig=hunter2", "zip://*.txt::https://host/a.zip"),
        ("s3://bucket/q?/#1.pdf", "s3://bucket/q?/#1.pdf"),
        ("filings/a?b=c.pdf", "filings/a?b=c.pdf"),
    ],
)
def test_redaction_removes_secrets_and_keeps_identifiers(url, expected):
    assert redact_url(url).url == expected


@given(st.sampled_from(["sig", "token", "k", "code", "api_key"]), st.text(max_size=8), st.sampled_from(["a", "a/", ""]))
def test_no_message_shows_a_secret_parameter(name, prefix, path):
    url = f"https://host/{path}?id=1&{name}={quote(prefix)}{SECRET}"
    assert hidden(f"{url}: it failed") == f"https://host/{path}?id=1: it failed"


@pytest.mark.parametrize("parameter", ["id", "token", "sig", "anything"])
def test_urls_that_differ_only_in_their_query_are_distinct_documents(base_url, parameter):
    documents = fetched(*(f"{base_url}/f.html?{parameter}={company}" for company in ("alder", "birch")))
    assert list(documents.values()) == [b"alder", b"birch"]
    assert parameter == "id" or "birch" not in "".join(documents)


def test_an_unknown_parameter_keeps_documents_apart_across_commands(base_url):
    """`ingest` replaces a document whose name it holds already."""
    assert fetched(f"{base_url}/get?key=alder").keys() != fetched(f"{base_url}/get?key=birch").keys()


@pytest.mark.parametrize("parameter", ["sig", "token"])
def test_a_url_that_is_signed_again_is_the_same_document(base_url, parameter):
    first, second = (f"{base_url}/f.html?id=alder&{parameter}={signature}" for signature in (1, 2))
    assert fetched(first) == fetched(second) == fetched(first, second)


def test_a_query_does_not_hide_the_file_suffix(base_url):
    assert fetched(f"{base_url}/all.zip?id=birch") == {f"{base_url}/all.zip?id=birch/a.txt": b"birch"}
    assert all(map(is_markdown, fetched(f"{base_url}/a.md?id=1&token=2")))


def test_a_document_is_found_by_its_signed_url_or_its_file_name():
    names = FilingNames(["https://host/get?id=1", "https://host/get?id=2", "https://host/a.pdf#0123456789ab"])
    assert names.find("https://host/get?id=2&sig=hunter2") == names.find("get?id=2") == [1]
    assert names.find("https://host/a.pdf?token=hunter2") == names.find("a.pdf") == [2]
    assert names.find("https://host/get?id=3") == []


def test_the_database_holds_no_secret(base_url, here, models):
    api.submit(f"{base_url.replace('//', f'//ana:{SECRET}@')}/f.html/?sig={SECRET}", "What was revenue?")
    stored_bytes = b"".join(path.read_bytes() for path in here.glob("filingloop-data/filingloop.db*"))
    assert b"/f.html/" in stored_bytes
    assert SECRET.encode() not in stored_bytes


def test_a_questions_url_is_refused_without_its_password(base_url, here):
    url = f"{base_url.replace('//', f'//ana:{SECRET}@')}/q.csv"
    result = filingloop("submit", HARBORLINE, "-q", url)
    assert (result.returncode, "is a URL" in result.stderr, SECRET in result.stderr) == (2, True, False)


@pytest.mark.parametrize("argument", ["output", "report", "workspace"])
def test_other_url_arguments_are_refused_without_their_passwords(base_url, here, models, argument):
    url = f"{base_url.replace('//', f'//ana:{SECRET}@')}/a.csv"
    with pytest.raises(BadInput, match="URL") as refusal:
        api.run(HARBORLINE, "What was revenue?", **{argument: url})
    assert SECRET not in str(refusal.value)
