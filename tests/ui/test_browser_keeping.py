"""In Chromium, on one server: what the user gave stays, and nothing else happens in silence."""

import os
import re
import subprocess
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from probing.jobs.marks import cancel_mark
from probing.request import Source
from probing.store.caches.tokens import TokenReport, tokens_memo
from probing.store.files import write_json
from probing.store.inputs.treebanks import load_sentences
from probing.store.opening import open_home
from probing.store.records import Failure
from probing.store.status import TaskStatus, write_status
from probing.store.studies import save_study
from tests import tiny
from tests.browser import chromium, dashboard, open_page, settled
from tests.stored import file_of, make_study
from tests.training import plan, remember_cpu, wait_until, without_network, work
from tests.ui.test_silence import running, unfinished

# What a person sees of the page: its text, and the state of every control.
SEEN = """() => {
  const main = document.querySelector('[data-testid="stMain"]');
  const states = [...document.querySelectorAll('input, [role=radio], [role=slider]')]
    .map((e) => [e.ariaLabel, e.value, e.checked, e.ariaChecked, e.ariaValueText].join());
  const copy = main.cloneNode(true);
  copy.querySelectorAll('.js-plotly-plot, [data-testid="stPlotlyChart"], script').forEach((e) => e.remove());
  return [copy.textContent, ...states];
}"""


@pytest.fixture(scope="module")
def served(tmp_path_factory, model):
    home = remember_cpu(open_home(tmp_path_factory.mktemp("served")))
    tags = {"task": "upos", "method": "probe", "max_train": 8, "max_dev": 8}
    work(home, plan(home, model(), source=Source(str(tiny.TRAIN), name="Hebrew"), max_train=8, max_dev=8))
    for epochs in (2, 1):
        work(home, other := plan(home, model(), epochs=epochs, **tags))
    study = make_study(home, models=2, treebanks=2, seeds=(1, 2), test=True, controls=("neighbour",))
    for task in (*study.tasks, *other.tasks):  # so that no page waits for a worker
        forms = [sentence.forms for sentence in load_sentences(home, task.dataset.dev)]
        counts = tuple(1 + len(word) // 4 for words in forms for word in words)
        write_json(tokens_memo(home, task.model, forms), TokenReport(counts, 0, 9, "LATIN", 9, (), counts))
    variables = without_network() | {"TREEPROBE_HOME": os.fspath(home.root)}
    with dashboard(env=variables, stdout=subprocess.DEVNULL) as address, chromium(base_url=address) as page:
        yield home, study, page


def visit(page, link):
    page.goto(link)
    settled(page)
    return page.get_by_test_id("stMain")


def give(page, key, value):
    """Sets the control with this key, whatever its kind."""
    control = page.locator(f".st-key-{key}")
    if control.get_by_role("combobox").count():
        control.get_by_role("combobox").click()
        control.get_by_role("combobox").fill(value)  # opens the list again, if scrolling to it has closed it
        page.get_by_role("option", name=value, exact=True).click()
        if control.get_by_test_id("stMultiSelect").count():
            page.keyboard.press("Escape")
    elif control.get_by_role("textbox").count():
        control.get_by_role("textbox").fill(value)
        page.keyboard.press("Enter")
    else:
        control.get_by_text(value, exact=True).click()


# How many controls each page has at least. The study's box and the tabs lead to other views.
CONTROLS = {"ranking": 4, "transfer": 2, "layers": 7, "probe_vs_parser": 2, "tokens": 1, "other_tasks": 2}
CONTROLS |= {"trees": 11, "export": 2}
ELSEWHERE = {"study", "show", "source", "words", "part"}
KEYS = """() => [...document.querySelectorAll('[class*=st-key-choose-]')]
  .map((e) => e.className.match(/st-key-choose-(\\S+)/)[1])"""
# What is typed, and filters that leave some sentence.
GIVEN = {"find": "river", "word": "river", "id": "-", "longest": "15", "relation": "root"}


def change(page, key):
    """Gives the control with this key another value."""
    control = page.locator(f".st-key-choose-{key}")
    if key in GIVEN:
        give(page, f"choose-{key}", GIVEN[key])
    elif control.get_by_role("combobox").count():
        if control.get_by_test_id("stMultiSelect").count() and control.get_by_label("Clear all").count():
            control.get_by_role("combobox").press("Backspace")
        else:
            control.scroll_into_view_if_needed()
            now = re.escape(control.get_by_role("combobox").input_value())
            control.get_by_role("combobox").click()
            page.get_by_role("option").filter(has_not_text=re.compile(f"^({now}|Select all)$")).first.click()
        if control.get_by_test_id("stMultiSelect").count():
            page.keyboard.press("Escape")
    elif control.get_by_role("slider").count():
        control.get_by_role("slider").press("ArrowRight")
    elif control.get_by_role("radio").count():
        control.get_by_role("radio", checked=False).first.click()
    else:
        control.locator("label").first.click()


def change_all(page, done):
    while key := next((key for key in page.evaluate(KEYS) if key not in done | ELSEWHERE), None):
        before = page.url
        print(key)  # shown if it fails
        change(page, key)
        page.wait_for_url(lambda url, key=key, before=before: url != before and f"{key}=" in url)
        settled(page)
        done.add(key)


def test_every_control_is_as_it_was_left_on_coming_back_and_after_a_reload(served):
    _, study, page = served
    visit(page, f"/export?study={study.id}")
    left, shared = {}, set()
    for name, least in CONTROLS.items():
        main, done = open_page(page, name), shared | ({"rule"} if name == "export" else set())  # Ranking's
        change_all(page, done)
        for menu in main.locator(".st-key-filter button:visible").all():
            menu.click()
            page.get_by_label("Sentence id").wait_for()
            change_all(page, done)
            main.get_by_role("heading", level=1).click()
            page.get_by_label("Sentence id").wait_for(state="detached")
        assert len(done) >= least, (name, done)
        shared |= done & {"treebank", "model"}  # these follow the user, and would change the earlier pages
        left[name] = page.url, page.evaluate(SEEN)
    for name, (url, seen) in left.items():
        open_page(page, name)
        expect(page).to_have_url(url)
        assert page.evaluate(SEEN) == seen, name
    for name, (url, seen) in left.items():
        visit(page, url)  # a new session, as after a reload
        assert (page.url, page.evaluate(SEEN)) == (url, seen), name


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
    _, study, page = served
    main = visit(page, f"/trees?study={study.id}&model=x&layer=99&sentence=999&other=model-2&shortest=20")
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
