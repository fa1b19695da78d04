"""From an upload to every page, in Chromium."""

import base64
import re
import shutil

import psutil
from filelock import FileLock
from playwright.sync_api import expect

from probing.ui.navigation import PAGES
from tests import tiny
from tests.browser import chromium, dashboard, open_page, settled

ODD = ["<b>", "**x**", "$a$", ":smile:", "->", ":red[y]", "`z`", "[l](u)"]


def odd_treebank(folder):
    rows = [
        f"{n}\t{word}\t_\t_\t_\t_\t{n - 1}\t{'dep' if n > 1 else 'root'}\t_\t_"
        for n, word in enumerate(ODD, 1)
    ]
    path = folder / "<b>**x**$a$.conllu"
    path.write_text(
        "\n".join([f"# sent_id = {' '.join(ODD)}", *rows, "", ""]) + tiny.DEV.read_text("utf-8"), "utf-8"
    )
    return path


def tree_words(page):
    picture = page.locator(".tp-scroll img").first
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 100
    return picture.get_attribute("alt"), base64.b64decode(
        picture.get_attribute("src").partition(",")[2]
    ).decode()


def start_study(page, address, model, folder):
    page.goto(f"{address}/new_study")
    uploads = page.locator("input[type=file]")
    uploads.nth(0).set_input_files(shutil.copy(tiny.TRAIN, folder / "$a$ <b>-train.conllu"))
    expect(page.locator(".tp-table").first).to_contain_text("$a$ <b>-train.conllu")
    uploads.nth(1).set_input_files(odd_treebank(folder))
    expect(page.locator(".tp-table").first).to_contain_text("<b>**x**$a$.conllu")
    settled(page)
    page.get_by_role("textbox", name="Add a model").fill(f"**x**={model}")
    page.keyboard.press("Enter")
    expect(page.get_by_text("of disk")).to_be_visible()
    page.get_by_role("button", name="Start the study").click()
    expect(page.get_by_text("Waiting for its turn")).to_be_visible()


def test_from_upload_through_a_reload_and_a_restart_to_every_page(home, model, tmp_path):
    with chromium() as page:
        queue = FileLock(home.root / "queue.lock")
        queue.acquire()  # as if another study were running
        with dashboard() as address:
            start_study(page, address, model(), tmp_path)
            running = page.url.removeprefix(address)

        with dashboard() as address:  # the first server was killed, and the study goes on
            page.goto(address + running)
            expect(page.get_by_text("Waiting for its turn")).to_be_visible()
            queue.release()
            expect(page.get_by_text("Running:")).to_be_visible()
            page.reload()
            expect(page.get_by_text("**x** scores")).to_be_visible()
            expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
            visit_every_page(page)
            deep_link = page.url.removeprefix(address)
            expected = tree_words(page)
            server = next(p for p in psutil.Process().children() if "streamlit" in p.cmdline())
            assert not any("libtorch" in mapped.path for mapped in server.memory_maps())
            assert {each.laddr.ip for each in server.net_connections() if each.status == "LISTEN"} <= {
                "127.0.0.1",
                "::1",
            }

        with dashboard() as address:
            page.goto(address + deep_link)
            assert tree_words(page) == expected
            assert all(f"{key}=" in deep_link for key in ("study", "model", "layer", "sentence"))
            expect(page.get_by_test_id("stSidebarNav").get_by_role("link")).to_have_count(len(PAGES))


def visit_every_page(page):
    expect(open_page(page, "start")).to_contain_text("$a$ <b> to <b>**x**$a$: probes of 1 model")
    expect(open_page(page, "layers").locator(".legendtext").first).to_have_text("**x**")
    page.get_by_role("button", name="Download").first.click()
    with page.expect_download() as download:
        page.get_by_role("button", name="PDF").click()
    assert download.value.path().read_bytes().startswith(b"%PDF")
    page.keyboard.press("Escape")

    main = open_page(page, "probe_vs_parser")
    expect(main).to_contain_text("54 of 94")
    point = main.locator(".scatterlayer .point").first
    point.scroll_into_view_if_needed()
    point.click(force=True)
    expect(main).to_contain_text("Left out: ")

    main = open_page(page, "tokens")
    page.get_by_label("The subwords of any word").fill("$a$")
    page.keyboard.press("Enter")
    expect(main).to_contain_text("· a ·")
    settled(page)
    page.reload()
    expect(main).to_contain_text("· a ·")
    expect(open_page(page, "export")).to_contain_text(
        "We evaluate **x** on <b>**x**$a$, after training on $a$ <b>"
    )

    main = open_page(page, "trees")
    expect(main.get_by_text(re.compile("^1 of .* · "))).to_have_text(
        re.compile("\u2060?".join(map(re.escape, " ".join(ODD))))
    )
    words, svg = tree_words(page)
    assert (words, "&lt;b&gt;" in svg) == (" ".join(ODD), True)
    page.get_by_text("Distance matrices").click()
    expect(main.locator(".js-plotly-plot")).to_have_count(2)
    page.get_by_text("My own sentence").click()
    page.get_by_role("textbox", name="A sentence").fill("Dogs bark, <b>.")
    page.keyboard.press("Enter")
    expect(main.get_by_alt_text("Dogs bark , < b > .")).to_be_visible()
    settled(page)
    page.reload()
    expect(main.get_by_alt_text("Dogs bark , < b > .")).to_be_visible()
    page.get_by_text("Sentences", exact=True).click()
    page.get_by_role("button", name="Next").click()
    expect(main.get_by_text(re.compile("^2 of "))).to_be_visible()
    settled(page)
