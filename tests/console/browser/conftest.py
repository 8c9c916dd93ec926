import pytest

from tests.console.chromium import chromium, new_page, sign_in
from tests.servers.processes import serving
from tests.service import ADMIN_KEY


@pytest.fixture
def database_url(tmp_path):
    """One stack is enough here: the routes are tested on both."""
    return f"sqlite:///{tmp_path / 'test.db'}"


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, this thread has a running event loop."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def server(backends):
    """A client of a real server, which shares the database of the fixture `service`."""
    with serving("--no-worker") as (_, client):
        yield client


@pytest.fixture
def page(browser, server):
    """The test fails if a script throws, the policy is broken, or another host is asked."""
    url, faults = str(server.base_url).rstrip("/"), []
    page = new_page(browser, url)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.route(
        lambda address: not address.startswith(f"{url}/"),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    yield page
    page.context.close()
    assert faults == []


@pytest.fixture
def visit(page):
    """Opens one of the console's pages, signed in."""

    def visit(address):
        page.goto(f"/console#/{address}")
        if page.evaluate("sessionStorage.length") == 0:
            sign_in(page, ADMIN_KEY)
            page.get_by_role("button", name="Sign out").wait_for()

    return visit
