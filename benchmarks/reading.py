"""Times the CoNLL-U reader on two generated files, to show its speed and that its cost is linear.

    python -m benchmarks.reading [--words 300000 3000000] [--repeats 3]

Each reading has a process of its own, so that its peak memory is its own. Needs Linux or macOS.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from probing.corpus.formats.conllu.reader import read_file

TARGET = 300_000  # words a second
LINEAR = 1.3  # how much more a word may cost in the large file than in the small one

LETTERS = ("abcdefghijklmnopqrstuvwxyz", "αβγδεζηθικλμνξοπρστυφχψω", "가나다라마바사아자차")
RELATIONS = ("nsubj", "obj", "obl", "det", "case", "amod", "nmod:poss", "acl:relcl", "conj", "punct")
FEATURES = ("_", "Number=Sing", "Case=Nom|Gender=Fem|Number=Sing", "Mood=Ind|Tense=Past|VerbForm=Fin")


def generate(path: Path, words: int) -> None:
    """Sentences shaped like UD's: about 20 words, comments, three scripts, some multiword ranges."""
    chance = random.Random(0)
    forms = ["".join(chance.choices(chance.choice(LETTERS), k=chance.randint(1, 9))) for _ in range(50_000)]
    forms += ['"', ",", "."] * 500
    with path.open("w", encoding="utf-8", newline="\n") as file:
        while words:
            sentence = chance.choices(forms, k=min(words, chance.randint(2, 38)))
            file.write(f"# sent_id = {words}\n# text = {' '.join(sentence)}\n")
            for number, form in enumerate(sentence, 1):
                if number % 2 and number < len(sentence) and chance.random() < 0.04:
                    file.write(f"{number}-{number + 1}\t{form}{sentence[number]}" + "\t_" * 8 + "\n")
                head = chance.randrange(1, number) if number > 1 else 0
                relation = chance.choice(RELATIONS) if head else "root"
                cells = (number, form, form, "NOUN", "NN", chance.choice(FEATURES), head, relation, "_", "_")
                file.write("\t".join(map(str, cells)) + "\n")
            file.write("\n")
            words -= len(sentence)


def peak_mib() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def read_once(path: Path) -> dict[str, float]:
    before, wall, cpu = peak_mib(), time.perf_counter(), time.process_time()
    corpus = read_file(path)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    if corpus.messages:
        raise SystemExit(f"The generated file is not clean: {corpus.messages}")
    return {"words": corpus.words, "wall": wall, "cpu": cpu, "mib": peak_mib() - before}


def in_child(*arguments: object) -> str:
    return subprocess.check_output([sys.executable, __file__, *map(str, arguments)], text=True)


def measure(words: int, repeats: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "generated.conllu")
        # Generated in a child too: Linux hands a parent's peak memory down to the processes it starts.
        in_child("--generate", path, "--words", words, words)
        runs = [json.loads(in_child("--read", path)) for _ in range(repeats)]
        return {**min(runs, key=lambda run: run["wall"]), "file": path.stat().st_size / 2**20}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--words", type=int, nargs=2, default=(300_000, 3_000_000), metavar=("FEW", "MANY"))
    parser.add_argument("--repeats", type=int, default=3, help="the fastest one counts")
    parser.add_argument("--generate", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--read", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.generate:
        generate(options.generate, options.words[0])
        return 0
    if options.read:
        print(json.dumps(read_once(options.read)))
        return 0

    small, large = (measure(words, options.repeats) for words in options.words)
    print(f"{'words':>10} {'file MiB':>9} {'seconds':>8} {'words/s':>9} {'words/CPU s':>12} {'peak MiB':>9}")
    for run in (small, large):
        print(
            f"{run['words']:>10,} {run['file']:>9.0f} {run['wall']:>8.2f} "
            f"{run['words'] / run['wall']:>9,.0f} {run['words'] / run['cpu']:>12,.0f} {run['mib']:>9.0f}"
        )
    size, seconds, memory = (large[key] / max(small[key], 1e-9) for key in ("words", "wall", "mib"))
    print(f"{size:.1f} times the words: {seconds:.1f} times the time, {memory:.1f} times the peak memory")
    fast = all(run["words"] / run["wall"] >= TARGET for run in (small, large))
    linear = max(seconds, memory) <= LINEAR * size
    print(f"{TARGET:,} words a second: {'yes' if fast else 'NO'}; linear: {'yes' if linear else 'NO'}")
    return 0 if fast and linear else 1


if __name__ == "__main__":
    sys.exit(main())
