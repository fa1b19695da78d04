"""Finding, setting and reading whatever controls a page has, in a browser."""

import re
from contextlib import contextmanager, suppress

from playwright.sync_api import TimeoutError as BrowserTimeout
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests import tiny
from tests.browser import settled
from tests.training import wait_until

TABS = ("choose-show", "choose-source", "choose-words", "choose-part", "way")
# These open another study, or empty themselves.
ACTING = ("choose-study", "add-model")
# What is typed, and filters that leave some sentence.
GIVEN = {"choose-find": "river", "choose-word": "river", "choose-id": "-", "choose-longest": "15"}
GIVEN |= {"choose-relation": "root", "encoding": "utf-8", "further-names": "demo"}
SCORES = "treebank,model,probe_las,parser_las\n" + "".join(f"T,m{n},{50 + n},{80 + n}\n" for n in range(4))

# By key, with uploaders' counters taken off.
_STATES = """() => Object.fromEntries([...document.querySelectorAll('.stElementContainer[class*=st-key-]')]
  .filter((e) => e.querySelector('input, textarea, [role=radio], [role=slider]'))
  .map((e) => [
    e.className.match(/st-key-(\\S+)/)[1],
    [e.textContent, ...[...e.querySelectorAll('input, textarea, [role=radio], [role=slider]')]
      .map((i) => [i.value, i.checked, i.ariaChecked, i.ariaValueText].join())],
  ]))"""
_TEXT = """() => {
  const copy = document.querySelector('[data-testid="stMain"]').cloneNode(true);
  copy.querySelectorAll('.js-plotly-plot, [data-testid="stPlotlyChart"], script').forEach((e) => e.remove());
  return copy.textContent;
}"""
_FINISHED = []  # an entry for each run of a script or fragment


def count_runs(page):
    """From the server's own messages, as a quick run leaves no trace on the page."""

    def received(frame):
        if ForwardMsg.FromString(frame).WhichOneof("type") == "script_finished":
            _FINISHED.append(True)

    page.on("websocket", lambda socket: socket.on("framereceived", received))


@contextmanager
def _rerun(page):
    _FINISHED.clear()
    yield
    wait_until(lambda: page.wait_for_timeout(30) or _FINISHED, 90)
    settled(page)


def _pick(box, option, typed=None):
    """A list closes when the page scrolls, also by itself as its length changes, and is then opened again."""

    def picked():
        if box.get_attribute("aria-expanded") != "true":
            box.click()
        if typed:
            box.fill(typed)
        with suppress(BrowserTimeout):
            option.click(timeout=3000)
            return True

    wait_until(picked, 90)


def give(page, key, value):
    """Sets the control with this key, whatever its kind."""
    control = page.locator(f".st-key-{key}")
    if (box := control.get_by_role("combobox")).count():
        _pick(box, page.get_by_role("option", name=value, exact=True), value)
    elif (field := control.locator("input[type=text], input[type=number], textarea")).count():
        field.fill(value)
        field.blur()
    else:
        control.get_by_text(value, exact=True).click()


def _change(page, key, number):
    control = page.locator(f".st-key-{key}")
    if (upload := control.locator("input[type=file]")).count():
        data = SCORES.encode() if key.startswith("scores") else tiny.DEV.read_bytes()
        upload.set_input_files({"name": f"file{number}.txt", "mimeType": "", "buffer": data})
    elif key in GIVEN or control.locator("[data-testid^=stText], [data-testid=stNumberInput]").count():
        give(page, key, GIVEN.get(key, str(100 + number)))
    elif (box := control.get_by_role("combobox")).count():
        if control.get_by_label("Clear all").count():
            box.press("Backspace")
        else:
            unwanted = re.compile(f"^({re.escape(box.input_value())}|Select all)$")
            _pick(box, page.get_by_role("option").filter(has_not_text=unwanted).first)
        if control.get_by_test_id("stMultiSelect").count():
            page.keyboard.press("Escape")
    elif control.get_by_role("slider").count():
        control.get_by_role("slider").press("ArrowRight")
    elif control.get_by_test_id("stRadio").count():
        control.locator("label:has(input:not(:checked))").first.click()
    elif control.get_by_role("radio").count():
        control.get_by_role("radio", checked=False).first.click()
    else:
        control.locator("label").first.click()


def _unfold(page):
    """An expander with a key draws what it holds only once it is open."""
    while (lazy := page.locator("[class*=st-key-] > .stExpander > details:not([open]) > summary")).count():
        with _rerun(page):
            lazy.first.click()
    page.evaluate("document.querySelectorAll('details:not([open]) > summary').forEach((e) => e.click())")


def _each_menu(page):
    """With none open, then with the filters open, and then the ranking's downloads."""
    _unfold(page)
    yield
    for menu in (
        ".st-key-filter button:visible",
        "[class*=st-key-save-ranking-table] button[aria-haspopup]:visible",
    ):
        for button in page.locator(menu).all()[:1]:
            button.click()
            (body := page.get_by_test_id("stPopoverBody")).locator("label").first.wait_for()
            settled(page)
            yield
            page.get_by_role("heading", level=1).click()
            body.wait_for(state="detached")
            settled(page)


def each_tab(page, keys=TABS):
    """Opens them in turn, and those within them."""
    key = next((key for key in keys if page.locator(f".st-key-{key}").count()), None)
    if key is None:
        yield ()
        return
    for label in page.locator(f".st-key-{key}").get_by_role("radio").all_inner_texts():
        if not (tab := page.locator(f".st-key-{key}").get_by_role("radio", name=label)).count():
            continue  # as the demo, once a task is chosen that it has no labels for
        if not tab.is_checked():
            with _rerun(page):
                tab.click()
        for inner in each_tab(page, [each for each in keys if each != key]):
            yield label, *inner


def _states(page):
    return {re.sub(r"(?<!model)-\d+$", "", key): (key, own) for key, own in page.evaluate(_STATES).items()}


def change_all(page, done):
    """Gives another value to each control that is not `done`, also to those that appear meanwhile."""
    for _ in _each_menu(page):
        while key := next((key for key in _states(page) if key not in {*done, *TABS, *ACTING}), None):
            print(key)  # shown if it fails
            before = _states(page)[key]
            with _rerun(page):
                _change(page, before[0], len(done))
            assert _states(page).get(key) != before
            done.add(key)
            _unfold(page)


def seen(page, expected=None):
    """The state of each control by its key, and under "" the page's text, once that has come to rest."""
    _unfold(page)
    text, before = page.evaluate(_TEXT), None
    while text not in (before, expected and expected[""]):
        page.wait_for_timeout(200)
        text, before = page.evaluate(_TEXT), text
    found = {"": text}
    for _ in _each_menu(page):
        found |= {key: own for key, (_, own) in _states(page).items()}
    return found
