"""What reviewers and networks do to a Label Studio that a test has started."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from filingloop import api
from tests.helpers import wait_for

# The edges of the first and the last character of some words, wherever the page has split them into nodes
EDGES = """words => {
  const walker = document.createTreeWalker(document.querySelector('.passages'), NodeFilter.SHOW_TEXT), places = [];
  let text = '';
  while (walker.nextNode()) {
    const node = walker.currentNode;
    for (let at = 0; at < node.length; at++) places.push([node, at]);
    text += node.data;
  }
  const box = at => {
    const range = document.createRange(), [node, offset] = places[at];
    range.setStart(node, offset); range.setEnd(node, offset + 1);
    return range.getBoundingClientRect();
  };
  const first = box(text.indexOf(words[0])), last = box(text.indexOf(words[1]) + words[1].length - 1);
  return [[first.left + 1, first.top + first.height / 2], [last.right - 1, last.top + last.height / 2]];
}"""


class Reviewer:
    def __init__(self, login):
        self.login = login
        self.http = httpx.Client(base_url=login.url, headers={"Authorization": f"Token {login.token}"}, timeout=60)

    def call(self, method, path, **body):
        response = self.http.request(method, f"/api/{path}", json=body or None).raise_for_status()
        return response.json() if response.content else None

    def tasks(self, project):
        found = self.call("GET", f"tasks/?project={project}&fields=all&page_size=1000")["tasks"]
        return sorted(found, key=lambda task: task["id"])

    def annotate(self, task, *results, **options):
        return self.call("POST", f"tasks/{task['id']}/annotations/", result=list(results), **options)["id"]

    def colleague(self, name):
        return self.call("POST", "users/", email=f"{name}@example.com", username=name)["id"]


def span(task, words, **changes):
    start = task["data"]["text"].index(words)
    value = {"start": start, "end": start + len(words), "text": words, "labels": ["Answer"]} | changes
    return {"from_name": "answer", "to_name": "text", "type": "labels", "value": value}


def tick(*choices, name="flag"):
    return {"from_name": name, "to_name": "text", "type": "choices", "value": {"choices": list(choices)}}


def typed(text):
    return {"from_name": "typed", "to_name": "text", "type": "textarea", "value": {"text": [text]}}


def open_stream(page, project, words="Passage 1"):
    page.goto(f"/projects/{project}/data?labeling=1")
    page.wait_for_selector(f".passages >> text={words}")


def submit(page):
    page.get_by_role("button", name="Submit").first.click()
    wait_for(lambda: api.pull().waiting == 0, seconds=30)


def drag(page, first, last):
    start, end = page.evaluate(EDGES, [first, last])
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=5)
    page.mouse.up()
    page.wait_for_selector(".passages .htx-highlight")


@contextmanager
def proxy(login, on_import):
    """Yields the URL of a way to the server on which each import goes through `on_import(forward)`."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: self.headers[name] for name in ("Authorization", "Content-Type") if name in self.headers}

            def forward():
                return httpx.request(self.command, login.url + self.path, content=body, headers=headers, timeout=60)

            response = on_import(forward) if "/import" in self.path else forward()
            with suppress(OSError):
                self.send_response(response.status_code if response else 502)
                self.end_headers()
                self.wfile.write(response.content if response else b"")

        do_GET = do_POST = do_DELETE = relay

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
