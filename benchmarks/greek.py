"""Prints the Greek table of docs/tasks.md: three methods on three tasks, with mBERT and XLM-R.

    python -m benchmarks.greek GDT_FOLDER ELNER_FOLDER XNLI_FOLDER [--only TEXT] [--seeds 692] [--epochs N]

XNLI_FOLDER has xnli-el-test.tsv, which is trained on, and xnli-el-dev.tsv, which is scored. Runs go to the
usual home, so it can be stopped and started again.
"""

import argparse
import sys
from pathlib import Path

import probing
from benchmarks.measuring import Targets
from probing.settings import parse_seeds
from probing.store.home import open_home
from probing.store.runs import load_run

MODELS = {"mBERT": "google-bert/bert-base-multilingual-cased", "XLM-R": "FacebookAI/xlm-roberta-base"}
LEAST = {
    "upos finetune XLM-R": 97,
    "upos baseline": 93,
    "ner finetune XLM-R": 80,
    "nli finetune XLM-R": 50,
    "nli baseline": 38,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("gdt", "elner", "xnli"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", default="", help="rows whose 'task method model' contains this")
    parser.add_argument("--seeds", type=parse_seeds, default=(692,))
    parser.add_argument("--epochs", type=int, help="at most, for fine-tuning")
    options, targets = parser.parse_args(), Targets()
    held_out = {"test": options.xnli / "xnli-el-dev.tsv"}  # a tenth of the training file decides when to stop
    data = {
        "upos": (options.gdt, {}),
        "ner": (options.elner, {"max_train": 3000, "max_dev": 250}),
        "nli": (options.xnli / "xnli-el-test.tsv", held_out | {"max_train": 2000, "max_dev": 250}),
    }
    print("| Task | Method | Model | Score | Train, dev, test | Epochs | Seconds |")
    print("|---|---|---|--:|--:|--:|--:|")
    for method in ("baseline", "probe", "finetune"):
        for task, (path, settings) in data.items():
            for name, model in ({"": None} if method == "baseline" else MODELS).items():
                if options.only not in (key := f"{task} {method} {name}".strip()):
                    continue
                epochs = options.epochs if method == "finetune" else None
                study = probing.train_downstream(
                    path, task, method, model or (), seeds=options.seeds, epochs=epochs, **settings
                )
                run, score = load_run(open_home(), study.results().run[0]), study.ranking().score[0]
                sizes = ", ".join(f"{part.sentences:,}" for part in run.dataset.parts.values())
                seconds = run.seconds + run.embedding_seconds
                print(
                    f"| {task} | {method} | {name} | {score:.1f} | {sizes} | {run.epochs} | {seconds:.0f} |",
                    flush=True,
                )
                if key in LEAST:
                    targets.check(key, score, least=LEAST[key])
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
