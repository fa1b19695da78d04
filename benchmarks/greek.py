"""Prints the Greek table of docs/tasks.md: three methods on three tasks, with mBERT and XLM-R.

    python -m benchmarks.greek GDT_FOLDER ELNER_FOLDER XNLI_FOLDER [--only TEXT] [--seeds 692] [--epochs N]

XNLI_FOLDER has xnli-el-test.tsv, which is trained on, and xnli-el-dev.tsv, which is scored. Runs go to the
usual home, so it can be stopped and started again.
"""

import argparse
import random
import sys
from itertools import product
from pathlib import Path

import probing
from benchmarks.measuring import Targets
from probing.jobs.service import Service
from probing.options import seeds as read_seeds
from probing.store.inputs.treebanks import load_sentences, save_upload
from probing.store.opening import open_home
from probing.store.records import Run
from probing.store.runs import load_run

MODELS = {"mBERT": "google-bert/bert-base-multilingual-cased", "XLM-R": "FacebookAI/xlm-roberta-base"}
ROWS = [("baseline", ""), *product(("probe", "finetune"), MODELS)]
LEAST = {
    "upos finetune XLM-R": 97,
    "upos baseline": 93,
    "ner finetune XLM-R": 80,
    "nli finetune XLM-R": 50,
    "nli baseline": 38,
}


def sampled(file: Path, end: str, size: int) -> Path:
    """A fixed sample of a test file whose items close with `end`. Scoring all costs as much as training."""
    items = random.Random(0).sample(file.read_text(encoding="utf-8").strip("\n").split(end), size)
    return save_upload(open_home(), file.name, "".join(item + end for item in items).encode())


def subwords_per_word(run: Run) -> float:
    home = open_home()
    with Service(home) as service:
        forms = [sentence.forms for sentence in load_sentences(home, run.dataset.dev)]
        return service.tokens(run.model, forms).subwords_per_word


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("gdt", "elner", "xnli"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", default="", help="rows whose 'task method model' contains this")
    parser.add_argument("--seeds", type=read_seeds, default=(692,))
    parser.add_argument("--epochs", type=int, help="at most, for fine-tuning")
    options, targets, scores = parser.parse_args(), Targets(), {}
    entities = {"max_train": 3000, "test": sampled(options.elner / "elner4-test.iob2", "\n\n", 800)}
    pairs = {"max_train": 2000, "test": sampled(options.xnli / "xnli-el-dev.tsv", "\n", 1000)}
    data = {
        "upos": (options.gdt, {}),
        "ner": (options.elner, entities | {"max_dev": 250}),
        "nli": (options.xnli / "xnli-el-test.tsv", pairs | {"max_dev": 250}),  # of a held-out tenth
    }
    print("| Task | Train, dev, test | Method | Model | Subwords per word | Score | Epochs | Seconds |")
    print("|---|--:|---|---|--:|--:|--:|--:|")
    for (task, (path, settings)), (method, name) in product(data.items(), ROWS):
        if options.only not in (key := f"{task} {method} {name}".strip()):
            continue
        epochs = options.epochs if method == "finetune" else None
        study = probing.train_downstream(
            path, task, method, MODELS.get(name, ()), seeds=options.seeds, epochs=epochs, **settings
        )
        run, entry = load_run(open_home(), study.results().run[0]), study.ranking().iloc[0]
        scores[key] = entry.score
        cells = [
            *(task, ", ".join(f"{part.sentences:,}" for part in run.dataset.parts.values()), method, name),
            f"{subwords_per_word(run):.2f}" if name else "",
            f"{entry.score:.1f} ({entry.low:.1f}–{entry.high:.1f})",
            *(str(run.epochs), f"{run.seconds + run.embedding_seconds:,.0f}"),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    for key, least in LEAST.items():
        if key in scores:
            targets.check(key, scores[key], least=least)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
