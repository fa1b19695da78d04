"""A real server and a real Chromium."""

import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress

from probing.ui.navigation import PAGES
from tests import outside
from tests.training import wait_until

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def dashboard(command=(sys.executable, "-m", "probing"), **options):
    """Gives the address of a server that has just started."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = subprocess.Popen([*command, "ui", "--port", str(port), "--no-browser"], **options)

    def answers():
        assert server.poll() is None
        with suppress(OSError):
            return _DIRECT.open(f"http://localhost:{port}/_stcore/health", timeout=5).status == 200

    try:
        wait_until(answers)
        yield f"http://localhost:{port}"
    finally:
        server.kill()
        server.wait()


@contextmanager
def chromium(**options):
    from playwright.sync_api import expect, sync_playwright

    program = outside.program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        # Without a GPU, Chromium would imitate one, at a high cost.
        flags = ["--no-proxy-server", "--disable-gpu", "--disable-software-rasterizer"]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        page = browser.new_page(
            **{"viewport": {"width": 1280, "height": 900}, "reduced_motion": "reduce"} | options
        )
        page.set_default_timeout(90_000)
        yield page
        browser.close()


def settled(page):
    """Wait until the script has run and nothing on the page is left over from before."""
    page.wait_for_selector('[data-testid="stApp"][data-test-script-state="notRunning"] h1')
    page.wait_for_function(
        """() => !document.querySelector('[data-stale="true"], [data-testid="stSkeleton"]')"""
    )
    assert page.get_by_test_id("stException").count() == 0, page.get_by_test_id("stException").inner_text()


def open_page(page, name):
    """By the sidebar, and gives the page's main part."""
    title = PAGES[name][0]
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
    page.get_by_role("heading", level=1, name="treeprobe" if name == "start" else title).wait_for()
    settled(page)
    return page.get_by_test_id("stMain")
