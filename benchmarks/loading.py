"""Peak memory of loading a bf16 checkpoint of a billion random parameters for its middle layer (Linux).

python -m benchmarks.loading
"""

import math
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file

from benchmarks.measuring import Targets
from probing.encoders.arithmetic import Arithmetic
from probing.encoders.loading import load_encoder
from probing.encoders.vectors import embed
from probing.store.opening import open_home
from probing.studies.models import resolve_models
from tests import tiny

# The shape of Llama 3.2 1B.
SHAPE = {"hidden_size": 2048, "intermediate_size": 8192, "num_attention_heads": 32, "num_key_value_heads": 8}
LAYERS, VOCABULARY = 16, 128_256
MIDDLE = math.ceil(LAYERS / 2)


def save_checkpoint(folder: Path) -> tuple[int, int]:
    """The number of parameters in the blocks up to the middle one, and in the embeddings."""
    config = transformers.LlamaConfig(num_hidden_layers=LAYERS, vocab_size=VOCABULARY, **SHAPE)
    with torch.device("meta"):
        network = transformers.AutoModel.from_config(config)
    noise = (0.02 * torch.randn(2048 * 8192 + 1)).bfloat16()  # drawing a billion numbers takes long
    weights = {
        name: noise.repeat(math.ceil(p.numel() / len(noise)))[: p.numel()].view(p.shape).clone()
        + (p.ndim == 1)
        for name, p in network.named_parameters()
    }
    config.save_pretrained(folder)
    tiny.tokenizer("bytes").save_pretrained(folder)
    save_file(weights, folder / "model.safetensors")
    print(f"{network.num_parameters() / 1e9:.2f} billion parameters, {LAYERS} layers")
    return sum(p.numel() for p in network.layers[:MIDDLE].parameters()), network.embed_tokens.weight.numel()


def resident(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return 1024 * int(found[1])


def load(root: Path, precision: str) -> None:
    """Prints the peak above a process that has done the same with a tiny model, and the seconds."""
    home, arithmetic = open_home(root / "home"), Arithmetic(torch.device("cpu"), precision)
    sentences = [sentence.forms for sentence in tiny.sentences()[:4]]
    for name, layer in (("tiny", 1), ("large", MIDDLE)):
        (model,) = resolve_models(home, [str(root / name)])[0].values()
        bare, began = resident("VmRSS"), time.perf_counter()
        embed(load_encoder(home, model, arithmetic, deepest=layer), sentences, [layer])
    print(resident("VmHWM") - bare, time.perf_counter() - began)


def main() -> int:
    targets = Targets()
    with tempfile.TemporaryDirectory() as scratch:
        tiny.save_model(Path(scratch, "tiny"), "llama")
        blocks, table = save_checkpoint(Path(scratch, "large"))
        for precision, size in (("bf16", 2), ("fp32", 4)):
            command = [sys.executable, "-m", "benchmarks.loading", scratch, precision]
            peak, seconds = map(float, subprocess.check_output(command, text=True).split())
            used = size * (blocks + table)
            print(
                f"{precision}: peak {peak / 1e9:.2f} GB in {seconds:.0f} s; layers 1 to {MIDDLE} hold "
                f"{size * blocks / 1e9:.2f} GB, and with the embeddings {used / 1e9:.2f} GB"
            )
            targets.check(f"{precision}: peak over the bytes of the layers used", peak / used, most=1.3)
    return targets.status


if __name__ == "__main__":
    sys.exit(load(Path(sys.argv[1]), sys.argv[2]) if sys.argv[1:] else main())
