"""Times one cold probe, and a sweep, beside a peer on the same idle machine.

    python -m benchmarks.speed UD_Korean-GSD@2.9 --peer-command 'COMMAND' [--sweep]

The peer should train one probe at the same layer of the same model. It runs once; a sweep is held
against that time multiplied by the number of probes. Download the model beforehand.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import Measured, Targets, measure, runs_of, treeprobe
from probing.jobs.service import Service
from probing.store.caches.machine import remembered_machine
from probing.store.inputs.treebanks import load_sentences
from probing.store.opening import open_home
from probing.studies.estimates import flops_a_subword

TARGETS = {"fp32": (11, 115), "bf16": (18, 150)}  # times the peer's speed: one probe, and a sweep
SPECIAL_TOKENS = 2


def account(root: Path, measured: Measured, targets: Targets) -> str:
    """Prints where the time went and the share of the machine's matrix rate, and returns the precision."""
    home, runs = open_home(root), runs_of(root, measured)
    first, machine = runs[0], remembered_machine(home)
    assert machine
    device = machine.device(first.device.partition(":")[0])
    rate, data = device.rate(first.training.precision) * 1e9, first.dataset
    with Service(home) as service:
        forms = [s.forms for part in data.parts.values() for s in load_sentences(home, part)]
        subwords = sum(service.tokens(first.model, forms).counts) + SPECIAL_TOKENS * len(forms)
    words = sum(run.epochs for run in runs) * (data.train.words + data.dev.words / 2)
    stages = {
        "encoder": (
            max(r.embedding_seconds for r in runs),
            subwords * flops_a_subword(first.model) * max(int(r.layer) for r in runs),
        ),
        "training": (
            sum(run.seconds for run in runs),
            words * 4 * first.method.head_weights(first.model.hidden_size),
        ),
    }
    stages["all"] = (measured.seconds, sum(flops for _, flops in stages.values()))
    print(f"  {device.name}, {first.training.precision}, {rate / 1e9:.0f} GFLOP/s measured")
    for name, (seconds, flops) in stages.items():
        print(
            f"  {name}: {seconds:.0f} s, {flops / 1e12:.1f} TFLOP, {flops / seconds / rate:.0%} of that rate"
        )
    if len(runs) > 1 and first.training.precision == "fp32":
        seconds, flops = stages["training"]
        targets.check("  training's share of that rate", flops / seconds / rate, least=0.8)
    rest = measured.seconds - stages["encoder"][0] - stages["training"][0]
    print(f"  start-up, decoding, saving: {rest:.0f} s; LAS {measured.answer['ranking'][0]['score']:.1f}")
    return first.training.precision


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("treebank")
    parser.add_argument("--model", default="google-bert/bert-base-multilingual-cased")
    parser.add_argument("--layer", default="6")
    parser.add_argument("--precision", nargs="+", default=["auto"])
    parser.add_argument("--peer-command", help="a shell command")
    parser.add_argument("--sweep", action="store_true", help="also time all layers with three seeds")
    options, targets = parser.parse_args(), Targets()
    studies = {}
    for precision in options.precision:
        asked = ["rank", options.treebank, "--model", options.model, "--precision", precision]
        studies[f"one probe, {precision}"] = [*asked, "--layers", options.layer, "--seeds", "692"]
        if options.sweep:
            studies[f"sweep, {precision}"] = [*asked, "--layers", "all"]

    timed = []
    for name, words in studies.items():
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as spare:
            expected = treeprobe(Path(spare), *words, "--estimate").answer["seconds"]
            cold = treeprobe(home := Path(folder), *words)
            print(f"{name}: {cold.seconds:.0f} s, {cold.peak_gb:.2f} GB")
            timed.append((name, cold, account(home, cold, targets)))
            targets.check("  estimate over time taken", expected / cold.seconds, least=1 / 1.5, most=1.5)
            targets.check("  seconds to ask again", treeprobe(home, *words).seconds, most=3)
    targets.check("GB for one probe", timed[0][1].peak_gb, most=3)
    if options.peer_command:
        peer = measure(options.peer_command)
        print(f"peer: {peer.seconds:.0f} s, {peer.peak_gb:.2f} GB")
        for name, cold, precision in timed:
            probes = len(cold.answer["results"])
            what = f"{name}, times as fast as {probes} × the peer"
            targets.check(what, probes * peer.seconds / cold.seconds, least=TARGETS[precision][probes > 1])
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
