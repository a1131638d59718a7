import pytest
from support.server import running_server

from tracesift.resources import data_folder


@pytest.fixture(scope="session")
def server():
    with running_server() as running:
        yield running


@pytest.fixture(scope="session")
def sample():
    return lambda name: (data_folder("samples") / f"{name}.log").read_bytes()


@pytest.fixture
def visit(browser, server):
    """Opens a page. The test fails if it breaks the policy, throws, or asks another host for anything."""
    contexts, complaints = [], []

    def open_page(address="/", **options):
        contexts.append(browser.new_context(base_url=server.url, **options))
        page = contexts[-1].new_page()
        own = (server.url, "file:", "data:")
        page.on("pageerror", complaints.append)
        page.on("console", lambda message: "Content Security" in message.text and complaints.append(message.text))
        page.on("request", lambda request: request.url.startswith(own) or complaints.append(request.url))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert complaints == []
