"""Times a probe beside a fine-tuned parser, for one model and one seed, from a cold cache.

    python -m benchmarks.cost UD_English-EWT@2.9 --model MODEL [--recipe robust] [--max-train 1000] …

Flags go to both `treeprobe rank` and `treeprobe parser`.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import treeprobe


def main(words: list[str]) -> None:
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for command in ("rank", "parser"):
            expected = treeprobe(Path(folder), command, *words, "--seeds", 692, "--estimate").answer[
                "seconds"
            ]
            measured = treeprobe(Path(folder), command, *words, "--seeds", 692)
            score = measured.answer["ranking"][0]["score"]
            taken = f"{measured.seconds:.0f} s (estimated {expected:.0f})"
            print(f"{command}: {taken}, {measured.peak_gb:.1f} GB, LAS {score:.1f}")
            seconds.append(measured.seconds)
    print(f"The parser costs {seconds[1] / seconds[0]:.1f} times the probe.")


if __name__ == "__main__":
    main(sys.argv[1:]) if len(sys.argv) > 1 and "--help" not in sys.argv else print(__doc__)
