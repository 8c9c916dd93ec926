"""The Chromium on the PATH, driven by Playwright."""

from contextlib import closing, contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.backends.programs import find

PATIENCE_MS = 180_000

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        closing(
            playwright.chromium.launch(executable_path=find("chromium"), timeout=PATIENCE_MS)
        ) as browser,
    ):
        yield browser


def new_page(browser, url, **options):
    page = browser.new_page(base_url=url, **options)
    page.set_default_timeout(PATIENCE_MS)
    return page


def sign_in(page, key):
    page.get_by_label("Admin key").fill(key)
    page.keyboard.press("Enter")


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)
