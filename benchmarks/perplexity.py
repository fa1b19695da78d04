"""Times pseudo-perplexity beside a plain loop, and checks that it prefers real sentences to shuffled ones.

python -m benchmarks.perplexity el_gdt-ud-dev.conllu [--model ID] [--timed 5] [--shuffled 100]
"""

import argparse
import math
import random
import sys
import time

import torch

from benchmarks.measuring import Targets
from probing.corpus.formats.passages import read_passages
from probing.corpus.formats.unpack import load
from probing.encoders.arithmetic import choose_arithmetic
from probing.encoders.loading import load_masked_model
from probing.encoders.perplexity import perplexities
from probing.jobs.workers import measured_machine
from probing.store.opening import open_home
from probing.studies.models import resolve_models


@torch.no_grad()
def plain_loop(network, tokenizer, text: str) -> float:
    """One pass of the whole network for each subword."""
    ids, losses = tokenizer(text, return_tensors="pt")["input_ids"], []
    for at in range(1, ids.shape[1] - 1):
        masked = ids.clone()
        masked[0, at] = tokenizer.mask_token_id
        losses.append(-network(input_ids=masked).logits[0, at].log_softmax(0)[ids[0, at]].item())
    return math.exp(sum(losses) / len(losses))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("--model", default="FacebookAI/xlm-roberta-base")
    parser.add_argument("--timed", type=int, default=5, help="sentences")
    parser.add_argument("--shuffled", type=int, default=100, help="sentences")
    parser.add_argument("--most-words", type=int, default=20, help="in a sentence; the least is five")
    options, targets, home, chance = parser.parse_args(), Targets(), open_home(), random.Random(0)
    texts = [passage.text.split() for passage in read_passages(load(options.file), options.file).passages]
    texts = [words for words in texts if 5 <= len(words) <= options.most_words]
    chance.shuffle(texts)
    arithmetic = choose_arithmetic(measured_machine(home).device("cpu"), "fp32")
    network, splitter, limit = load_masked_model(
        home, resolve_models(home, [options.model])[0][options.model], arithmetic
    )

    def batched(sentences: list[list[str]]) -> list[float]:
        return perplexities(network, splitter, limit, arithmetic, sentences)

    if timed := texts[: options.timed]:
        batched([["warm"]])
        began = time.perf_counter()
        found, between = batched(timed), time.perf_counter()
        expected = [plain_loop(network, splitter.tokenizer, " ".join(words)) for words in timed]
        targets.check(
            "times as fast as the loop", (time.perf_counter() - between) / (between - began), least=3
        )
        targets.check(
            "largest difference, %",
            max(100 * abs(a / b - 1) for a, b in zip(found, expected, strict=True)),
            most=0.1,
        )
    if real := texts[: options.shuffled]:
        pairs = zip(batched(real), batched([chance.sample(words, len(words)) for words in real]), strict=True)
        targets.check(
            f"real below shuffled, % of {len(real)}", 100 * sum(a < b for a, b in pairs) / len(real), least=95
        )
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
