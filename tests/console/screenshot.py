"""Takes the README's picture of the demo shop: `make screenshot`."""

import re
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.backends.programs import free_port
from tests.console.chromium import card, chromium, new_page, sign_in
from tests.servers.processes import running


def photograph(url, key, file):
    with chromium() as browser:
        page = new_page(browser, url, viewport={"width": 1400, "height": 900})
        page.goto("/console#/user?id=lena-1001")
        sign_in(page, key)
        expect(card(page, "Map").locator("svg .user")).to_be_visible()
        expect(page.get_by_text("Most active lately")).to_be_visible()
        page.screenshot(path=file)


def main(file):
    port = free_port()
    with running("demo", "--port", port, stdout=subprocess.PIPE, text=True) as demo:
        curl = next(line for line in demo.stdout if line.startswith("curl"))
        client_key = Path(re.search(r"\$\(cat '?(.+?)'?\)", curl)[1])
        key = client_key.with_name("admin.key").read_text().strip()
        photograph(f"http://127.0.0.1:{port}", key, file)
        demo.terminate()  # so that it removes its home
        demo.wait()


if __name__ == "__main__":
    main(sys.argv[1])
