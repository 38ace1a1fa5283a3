import json
import socket
from pathlib import Path

import pytest

from filingloop import api
from tests.helpers import HARBORLINE, filingloop

pytestmark = pytest.mark.usefixtures("here")


def checks(**environment):
    result = filingloop("doctor", "--json", **environment)
    return result, {each["check"]: each for each in json.loads(result.stdout)}


def test_a_new_user_passes_and_nothing_is_made():
    result, found = checks()
    assert result.returncode == 0
    assert set(found) >= {"settings", "broker", "database", "store", "models", "GPU", "Label Studio"}
    assert list(Path().iterdir()) == []


def test_each_fault_is_named_with_its_fix_and_no_password():
    Path("file").touch()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        result, found = checks(
            FILINGLOOP_BROKER=f"redis://:hunter22@{address}/0",
            FILINGLOOP_DATABASE=f"postgresql://me:hunter22@{address}/loop",
            FILINGLOOP_STORE="file/store",
            FILINGLOOP_CACHE="file/cache",
            FILINGLOOP_LABEL_STUDIO_URL=f"http://{address}",
            FILINGLOOP_LABEL_STUDIO_TOKEN="hunter22",
            FILINGLOOP_PRECISON="0.9",
        )
    failed = {name for name, each in found.items() if each["state"] == "failed" and each["fix"]}
    assert (result.returncode, failed) == (1, {"settings", "broker", "database", "store", "models", "Label Studio"})
    assert "FILINGLOOP_PRECISION" in found["settings"]["fix"]
    assert "hunter22" not in result.stdout + result.stderr


def test_a_setting_that_cannot_be_read_is_a_finding(monkeypatch):
    monkeypatch.setenv("FILINGLOOP_CORES", "many")
    assert api.doctor().frame.select("check", "state").rows() == [("settings", "failed")]


@pytest.mark.labelstudio
def test_label_studio_must_take_the_token(reviewer, monkeypatch):
    assert api.doctor().frame.filter(check="Label Studio")["state"].item() == "ok"
    monkeypatch.setenv("FILINGLOOP_LABEL_STUDIO_TOKEN", "0" * 40)
    assert "refused the token" in api.doctor().frame.filter(check="Label Studio")["found"].item()


def test_fetched_models_serve_a_machine_with_no_network(models):
    Path("questions.txt").write_text("What was total revenue?")
    run, offline = ("run", HARBORLINE, "-q", "questions.txt", "-o", "sheet.csv"), {"HF_HUB_OFFLINE": "1"}
    assert "models fetch" in filingloop(*run, HF_HUB_CACHE="stick", **offline).stderr
    assert filingloop("models", "fetch", "--language", "en", "-o", "stick").returncode == 0
    assert not any(path.is_symlink() for path in Path("stick").rglob("*"))
    assert "1,284,600" in filingloop(*run, HF_HUB_CACHE="stick", **offline).stdout
