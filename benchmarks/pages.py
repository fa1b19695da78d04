"""Times each page, the next sentence and a whole export, on 504 stored runs of 2,000 dev sentences.

    python -m benchmarks.pages

A page's time is that of its script on the server, without the browser's painting. The pages are visited in
turn, starting with nothing of the study in memory; each is timed at that first visit and as the median of
later ones. Then all that again while another study trains. Libraries are loaded beforehand.
"""

import logging
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from streamlit.testing.v1 import AppTest

from benchmarks.generated import write_bert, write_treebank
from benchmarks.measuring import Targets, treeprobe
from probing.jobs.progress import cancel, study_progress
from probing.store.caches.tokens import TokenReport, tokens_memo
from probing.store.files import write_json
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences
from probing.store.opening import open_home
from probing.store.records import Study
from probing.store.studies import load_study
from probing.ui.navigation import APP_FOLDER, PAGES
from tests.stored import make_study

VIEWS = [(name, {}) for name in PAGES] + [
    ("ranking", {"rule": "best"}),
    ("layers", {"table": "True"}),
    ("layers", {"show": "alpha"}),
    ("layers", {"show": "relations"}),
    ("trees", {"show": "errors"}),
    ("probe_vs_parser", {"source": "mine"}),
]


def stored(root: Path, **size: int) -> tuple[Home, Study]:
    home = open_home(root)
    make_study(home, method="parser", seeds=(1,), name="Parsers", **size)
    study = make_study(home, **size)
    forms = [sentence.forms for sentence in load_sentences(home, study.datasets[0].dev)]
    counts = tuple(1 + len(word) // 4 for words in forms for word in words)
    for model in study.models:  # as after the first visit to Tokens, which starts a worker
        write_json(tokens_memo(home, model, forms), TokenReport(counts, 0, 100, "LATIN", 90, (), counts))
    os.environ["TREEPROBE_HOME"] = str(root)
    return home, study


def seconds(draw: Callable[[], AppTest]) -> float:
    began = time.perf_counter()
    app = draw()
    if app.exception or app.error:
        raise SystemExit([each.value for each in (*app.exception, *app.error)])
    return time.perf_counter() - began


def opened(study: Study, name: str, view: dict[str, str]) -> AppTest:
    """On a page that draws nothing, so that the test harness's own start is not counted."""
    app = (
        AppTest.from_file(str(APP_FOLDER / "app.py"), default_timeout=600)
        .switch_page("pages/new_study.py")
        .run()
    )
    app.query_params.update(view | {"study": study.id})
    return app.switch_page(f"pages/{name}.py")


def forget() -> None:
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("probing.") else ():
            if hasattr(value, "cache_clear"):
                value.cache_clear()


def time_pages(study: Study, targets: Targets, allowance: int) -> None:
    forget()
    for name, view in VIEWS:
        app = opened(study, name, view)
        first, *later = (seconds(app.run) for _ in range(4))
        targets.check(f"{name} {view or ''}, later {median(later):.2f} s, first", first, most=allowance)
    app = opened(study, "trees", {}).run()
    steps = [seconds(next(b for b in app.button if b.label == "Next").click().run) for _ in range(9)]
    targets.check("next sentence", median(steps), most=0.3 * allowance)


def main() -> int:
    targets = Targets()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _, small = stored(folder / "small", models=4, sentences=20)
        for page, view in VIEWS:
            opened(small, page, view).run()
        home, study = stored(folder / "large", models=12, blocks=12, sentences=2000)
        time_pages(study, targets, 1)

        print("While a study trains:")
        model, treebank = write_bert(folder / "model", 12, 768), write_treebank(folder / "t.conllu", 500_000)
        started = treeprobe(home.root, "rank", treebank, "--model", model, "--detach")
        busy = load_study(home, started.answer["study"])
        try:
            while study_progress(home, busy).tasks[0].stage in ("waiting", "loading"):
                time.sleep(0.5)
            time_pages(study, targets, 2)
            assert study_progress(home, busy).active, "the study ended too early to disturb the pages"
        finally:
            cancel(home, busy)

        home, study = stored(folder / "five", models=5, blocks=12, sentences=2000)
        export = treeprobe(home.root, "export", study.id, "--out", folder / "export")
        targets.check(
            f"seconds to export five models ({len(export.answer['files'])} files)", export.seconds, most=20
        )
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
