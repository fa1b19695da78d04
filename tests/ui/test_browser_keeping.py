"""In Chromium, on one server: what the user gave stays, and nothing else happens in silence."""

import os
import re
import subprocess
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from probing.jobs.marks import cancel_mark
from probing.request import Request, Source
from probing.store.caches.machine import remembered_machine
from probing.store.opening import open_home
from probing.store.records import Failure
from probing.store.status import TaskStatus, write_status
from probing.store.studies import save_study
from probing.studies.planning import plan_study, store_plan
from tests import tiny
from tests.browser import chromium, dashboard, open_page, settled
from tests.stored import file_of, make_study
from tests.training import plan, remember_cpu, wait_until, without_network, work
from tests.ui.controls import change_all, count_runs, each_tab, give, seen
from tests.ui.test_silence import running, unfinished

# How many controls each page has at least.
CONTROLS = {"start": 1, "new_study": 29, "ranking": 10, "transfer": 3, "layers": 10, "probe_vs_parser": 7}
CONTROLS |= {"tokens": 13, "other_tasks": 20, "trees": 26, "export": 12}


@pytest.fixture(scope="module")
def served(tmp_path_factory, model):
    home = remember_cpu(open_home(tmp_path_factory.mktemp("served")))
    tags = {"task": "upos", "method": "probe", "max_train": 8, "max_dev": 8}
    work(home, plan(home, model(), source=Source(str(tiny.TRAIN), name="Hebrew"), max_train=8, max_dev=8))
    for epochs in (2, 1):
        work(home, plan(home, model(), epochs=epochs, **tags))
    banks = tuple(Source(str(tiny.TRAIN), str(tiny.DEV), str(tiny.DEV), name) for name in ("One", "Other"))
    small = {"max_train": 8, "precision": "fp32", "max_dev": 12}
    models = f"first={model()}", f"second={model(seed=1)}"
    probes = Request(banks, models, layers="all,mix", seeds=(1, 2), controls=("neighbour",), **small)
    for request in (Request(banks[:1], models, method="parser", epochs=1, seeds=(1,), **small), probes):
        work(home, study := store_plan(home, plan_study(home, request, lambda: remembered_machine(home))))
    variables = without_network() | {"TREEPROBE_HOME": os.fspath(home.root)}
    variables["HF_HUB_CACHE"] = os.fspath(home.root / "no models")
    with dashboard(env=variables, stdout=subprocess.DEVNULL) as address, chromium(base_url=address) as page:
        count_runs(page)
        yield home, study, page


def view_in(url):
    return parse_qs(urlsplit(url).query)


def visit(page, link):
    page.goto(link)
    settled(page)
    return page.get_by_test_id("stMain")


@pytest.mark.parametrize(("name", "least"), CONTROLS.items())
def test_every_control_is_as_it_was_left_on_coming_back_and_the_view_after_a_reload(served, name, least):
    _, study, page = served
    visit(page, f"/{name.replace('start', '')}?study={study.id}")
    done, views = set(), {}
    for tab in each_tab(page):
        change_all(page, done)
        url, left = page.url, seen(page)
        open_page(page, "new_study" if name != "new_study" else "other_tasks")
        open_page(page, name)
        assert (seen(page, left), view_in(page.url)) == (left, view_in(url)), tab
        views[url] = left
    assert len(done) >= least, done
    for url, left in views.items():
        visit(page, url)
        found = seen(page, left)
        lasting = {key: own for key, own in left.items() if key.startswith(("choose-", "short-"))}
        if any(key not in lasting and not key.startswith(("caption-", "width-")) for key in left if key):
            # A reload ends the session, and with it a form or upload and the controls that depend on those.
            assert all(found.get(key, own) == own for key, own in lasting.items()), url
        else:
            assert (view_in(page.url), found[""], found | lasting) == (view_in(url), left[""], found)


def test_the_form_takes_the_very_model_that_is_typed_and_keeps_all_through_a_new_file(served):
    main = visit(page := served[2], "/new_study")
    give(page, "add-model", "google-bert/bert-base-cased")
    expect(main.locator("[class*=st-key-remove-models]")).to_have_text(
        [re.compile("^google-bert/bert-base-cased")]
    )
    expect(main.get_by_role("textbox", name="Add a model")).to_be_empty()
    give(page, "recipe", "robust")
    main.get_by_text("More settings").click()
    give(page, "seeds", "7")
    garbled = tiny.DEV.read_text("utf-8").replace("\tthe\t", "\tthé\t").encode("cp1252")
    for name, data in (("first.conllu", garbled), ("second.conllu", tiny.DEV.read_bytes())):
        main.locator("input[type=file]").first.set_input_files({"name": name, "mimeType": "", "buffer": data})
        expect(main.locator(".tp-table").first).to_contain_text(name)
        settled(page)
        assert ("with “Encoding”" in main.inner_text()) == (data is garbled)
        assert "--encoding" not in main.inner_text()
    open_page(page, "probe_vs_parser")
    open_page(page, "new_study")
    expect(main.locator("[class*=st-key-remove-]")).to_contain_text(["second.conllu", "bert-base-cased"])
    expect(main.get_by_role("radio", name="robust")).to_be_checked()
    expect(main.locator(".st-key-seeds input")).to_have_value("7")


def test_a_link_says_what_it_lacks_and_compared_trees_scroll_together(served):
    home, _, page = served
    study = make_study(home, models=2)
    main = visit(page, f"/trees?study={study.id}&model=x&layer=99&sentence=999&other=org/model-2&shortest=20")
    expect(main.get_by_text("The link asks for")).to_contain_text(
        ["model “x”", "layer “99”", "sentence “999”"]
    )
    page.add_style_tag(content=".tp-tree { max-width: 300px }")
    trees = main.locator(".tp-tree .tp-scroll")
    share = "tree => Math.round(100 * tree.scrollLeft / (tree.scrollWidth - tree.clientWidth))"
    trees.first.evaluate("tree => tree.scrollTo(9999, 0)")
    wait_until(lambda: trees.last.evaluate(share) == 100, 20)
    trees.last.evaluate("tree => tree.scrollTo(0, 0)")
    wait_until(lambda: trees.first.evaluate(share) == 0, 20)


def test_other_tasks_shows_the_newest_study_alone_and_takes_a_click_while_studies_run(served, model):
    home, _, page = served
    busy = plan(home, model(), task="upos", method="probe", max_train=8, max_dev=8, epochs=3)
    with running(home, busy, "1"):
        main = visit(page, "/other_tasks")
        expect(main.locator(".st-key-choose-settings-probe input")).to_have_value(re.compile("1 epoch"))
        expect(main.locator(".st-key-choose-probes input")).to_have_value("None")
        expect(main).to_contain_text("Waiting for its turn")
        for _ in range(2):
            give(page, "choose-part", "Try a task")
            expect(main).to_contain_text("Choose the data")
            give(page, "choose-part", "Results")
            expect(main).to_contain_text("Waiting for its turn")


def test_start_follows_its_studies_and_cancels_and_packs_them(served, tmp_path):
    home, _, page = served
    main = visit(page, "/")
    first, second = (unfinished(home, names=[f"{n}/a", f"{n}/b"], seeds=(1,), name=n) for n in ("One", "Two"))
    file_of(home, second.tasks[0].runs[0].id, "link").unlink()
    write_status(home, first.id, 1, TaskStatus("loading"))
    rows = [main.locator(f".st-key-study-{study.id}") for study in (first, second)]
    with running(home, first, "1"):
        with running(home, second, "2"):
            expect(rows[0]).to_contain_text("Running: 50% done, 1 of 2 runs finished")
            expect(rows[1]).to_contain_text("It starts after “One”")
            rows[1].get_by_role("button", name="Cancel").click()
            wait_until(cancel_mark(home, second.id).exists, 60)
        expect(rows[1]).to_contain_text("Cancelled")
    save_study(home, replace(first, tasks=first.tasks[:1], failed=(Failure("One/b", "No such model."),)))
    rows[0].get_by_role("button", name="More").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Pack for another machine").click()
    download.value.save_as(packed := tmp_path / download.value.suggested_filename)
    page.keyboard.press("Escape")
    expect(rows[0]).to_contain_text("Done without b, refused")
    main.get_by_text("Open a packed study").click()
    main.locator("input[type=file]").set_input_files(packed)
    main.get_by_role("button", name="Open it").click()
    expect(page).to_have_url(re.compile(f"ranking.*{first.id}"))
