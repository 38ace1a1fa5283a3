import shutil

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from filingloop import api
from filingloop.answering.answerer import Answerer
from filingloop.models.catalog import find_models, model_folder
from filingloop.models.conversion import prepare
from tests.helpers import EXAMPLES
from tests.studio import Reviewer

settings.register_profile("seeded", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def models():
    found = find_models()
    prepare(found, print)
    return found


@pytest.fixture(scope="session")
def answerer(models):
    return Answerer(models, threads=2)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory, models):
    """Makes a tiny encoder with random weights."""
    import torch
    import transformers

    def make(family="Bert"):
        folder = tmp_path_factory.mktemp(family)
        sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2, "intermediate_size": 64}
        config = getattr(transformers, f"{family}Config")(vocab_size=30_522, max_position_embeddings=514, **sizes)
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained(model_folder(models.ranker)).save_pretrained(folder)
        return folder

    return make


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty current folder, so that the default workspace is the test's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FILINGLOOP_WORKSPACE", raising=False)
    return tmp_path


@pytest.fixture(scope="session")
def studio_workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("studio")


@pytest.fixture(scope="session")
def label_studio(studio_workspace):
    """One real server for all the tests, started as a user starts it."""
    yield api.start_label_studio(workspace=studio_workspace)
    api.stop_label_studio(workspace=studio_workspace)


@pytest.fixture
def reviewer(label_studio, here, models, monkeypatch):
    """The test's workspace uses that server as it would any other: by its URL and token."""
    monkeypatch.setenv("FILINGLOOP_LABEL_STUDIO_URL", label_studio.url)
    monkeypatch.setenv("FILINGLOOP_LABEL_STUDIO_TOKEN", label_studio.token)
    return Reviewer(label_studio)


@pytest.fixture
def browser():
    assert shutil.which("chromium"), "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        yield (launched := playwright.chromium.launch(executable_path=shutil.which("chromium")))
        launched.close()


@pytest.fixture
def page(reviewer, browser):
    page = browser.new_page(viewport={"width": 1600, "height": 900}, base_url=reviewer.login.url)
    page.set_default_timeout(90_000)
    page.goto("/user/login/")
    page.fill("#email", reviewer.login.username)
    page.fill("#password", reviewer.login.password)
    page.click("button[type=submit]")
    return page


@pytest.fixture(scope="session")
def _examples_answered(tmp_path_factory, models):
    workspace = tmp_path_factory.mktemp("examples")
    return workspace, api.run(EXAMPLES / "filings", EXAMPLES / "questions.csv", workspace=workspace).status.batch


@pytest.fixture
def batch(_examples_answered, here):
    """The id of the examples' finished batch, in the test's own workspace."""
    shutil.copytree(_examples_answered[0], "filingloop-data")
    return _examples_answered[1]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests run in two processes. Those that need the same servers stay in one, so that they start once."""
    for item in items:
        for name in filter(item.get_closest_marker, ("labelstudio", "cluster")):
            item.add_marker(pytest.mark.xdist_group(name))
