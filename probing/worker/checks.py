"""Small random models through embedding, probing and fine-tuning on a device, against the CPU in fp32."""

import functools
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from probing.corpus.formats.conllu.reader import read_file
from probing.corpus.gold import gold_of
from probing.corpus.labels import label_set
from probing.corpus.sources import DATA
from probing.encoders.arithmetic import Arithmetic
from probing.encoders.encoder import Encoder
from probing.encoders.loading import load_encoder
from probing.encoders.vectors import Vectors, embed, live_reader
from probing.heads.batches import Targets
from probing.heads.biaffine.parsing import batch_loss
from probing.heads.biaffine.scorer import BiaffineHead
from probing.heads.decoding import parse
from probing.heads.depprobe import DepProbe
from probing.heads.probe import Probe
from probing.methods.recipes import ProbeRecipe, TuningRecipe
from probing.store.home import Home
from probing.store.inputs.hub import cause_of
from probing.store.inputs.model_files import pin
from probing.store.records import Model
from probing.training.stacked import Examples, train_stack
from probing.training.stacks import LayerStack, Mix
from probing.training.tuning import trainable, tune

REFERENCE = Arithmetic(torch.device("cpu"))
_LAYERS, _HIDDEN = 2, 64
# Several times what rounding to each format does. CUDA's fp32 is TF32, which has the digits of fp16.
_TOLERANCE = {"fp32": 0.01, "fp16": 0.01, "bf16": 0.04}
_TRAINING_TOLERANCE = 0.05


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str


def check(part: str, arithmetic: Arithmetic, family: str = "bert") -> Check:
    """`part` is one of `PARTS`, and `family` the architecture of its model."""
    name = f"{part}{f', {family}' * (part != 'probing')}, {arithmetic.precision}"
    try:
        with tempfile.TemporaryDirectory() as folder, torch.random.fork_rng([]):
            differences = PARTS[part](arithmetic, _Bench(Path(folder), family))
    except Exception as error:  # a device fails in every way, and each is an answer
        return Check(name, False, f"{type(error).__name__}: {cause_of(error)}")
    return Check(
        name,
        all(found <= most for found, most in differences.values()),
        "; ".join(
            f"{what} differ by {found:.2%} (at most {most:.0%})"
            for what, (found, most) in differences.items()
        ),
    )


class _Bench:
    """Some of the demo's sentences, and a model that spells them out."""

    def __init__(self, folder: Path, family: str) -> None:
        self._folder, self._family = folder, family
        sentences = read_file(DATA / "demo-train.conllu").sentences[:48]
        self.forms, self.labels = [s.forms for s in sentences], label_set(sentences)
        self.gold = gold_of(sentences, self.labels)
        self.words = np.arange(len(self.gold.heads))

    @functools.cached_property
    def _model(self) -> Model:
        import transformers
        from tokenizers import Tokenizer, models, pre_tokenizers

        transformers.logging.disable_progress_bar()
        known = {word for forms in self.forms for word in forms if len(word) < 6}
        letters = {letter for forms in self.forms for word in forms for letter in word}
        subwords = ["[PAD]", "[UNK]", "<s>", *sorted(known | letters), *sorted(f"##{c}" for c in letters)]
        core = Tokenizer(models.WordPiece({subword: n for n, subword in enumerate(subwords)}))
        core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=core, pad_token="[PAD]", unk_token="[UNK]", bos_token="<s>"
        ).save_pretrained(self._folder)
        config = transformers.AutoConfig.for_model(
            self._family,
            vocab_size=len(subwords),
            num_hidden_layers=_LAYERS,
            hidden_size=_HIDDEN,
            intermediate_size=_HIDDEN,
            num_attention_heads=2,
            initializer_range=0.1,  # with the usual small weights, a wrong layer would hardly show
        )
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(self._folder)
        place = pin(Home(self._folder), str(self._folder))
        return Model("The test model", place, place, self._family, _LAYERS, _HIDDEN, _HIDDEN)

    def encoder(self, arithmetic: Arithmetic, *, frozen: bool) -> Encoder:
        return load_encoder(Home(self._folder), self._model, arithmetic, frozen=frozen)


_Differences = dict[str, tuple[float, float]]  # from the reference, and the most that they may be


def _relative(found: object, expected: object) -> float:
    return float(np.linalg.norm(np.subtract(found, expected)) / np.linalg.norm(np.asarray(expected)))  # type: ignore[call-overload]


def _embedding(arithmetic: Arithmetic, bench: _Bench) -> _Differences:
    layers = range(_LAYERS + 1)
    found, expected = (
        embed(bench.encoder(each, frozen=True), bench.forms, layers).gather(layers, bench.words).float().cpu()
        for each in (arithmetic, REFERENCE)
    )
    return {"vectors": (_relative(found.numpy(), expected.numpy()), _TOLERANCE[arithmetic.precision])}


def _probing(arithmetic: Arithmetic, bench: _Bench) -> _Differences:
    """The single layers read raw vectors; the mix standardises them, and favours near pairs."""
    recipe = ProbeRecipe(rate=1e-2, epochs=3, rank=16, patience=3)
    layers, lengths = [0, 1], bench.gold.lengths
    head, sentences = (
        DepProbe({"structure": recipe.rank, "relations": len(bench.labels)}),
        np.arange(len(lengths)),
    )
    noise = torch.randn(2, len(bench.words), _HIDDEN, generator=torch.Generator().manual_seed(0))
    stored = dict(enumerate(noise.to(arithmetic.dtype)))
    losses, trees, probes = [], [], dict[type, list[list[Probe]]]()
    for each in (REFERENCE, arithmetic):
        vectors = Vectors(stored, bench.words, each).near(layers)
        for kind, robust in ((LayerStack, False), (Mix, True)):
            data = Examples(vectors, Targets(bench.gold, robust, each), [sentences] * 2)
            stack = kind(
                head, recipe, vectors, layers, (1, 2), [vectors.scaling(layers, bench.words)] * 2 * robust
            )
            trained = train_stack(stack, data, data, lambda _: None)
            losses.append([fit.dev_losses for lanes in trained for fit in lanes])
            same = probes.setdefault(kind, [[fit.probe] for lanes in trained for fit in lanes])
            trees.append(parse(head, same, np.zeros_like(lengths), vectors, lengths))
    return {
        "dev losses": (max(map(_relative, losses[2:], losses[:2])), _TRAINING_TOLERANCE),
        "trees": (float(np.mean(np.concatenate(trees[2:]) != np.concatenate(trees[:2]))), _TOLERANCE["fp32"]),
    }


def _fine_tuning(arithmetic: Arithmetic, bench: _Bench) -> _Differences:
    recipe = TuningRecipe(3, 16, 1e-3, 3e-3, 0.2, frozen_epochs=1, clip=5)

    def losses(each: Arithmetic, recipe: TuningRecipe, *, dropout: bool) -> list[float]:
        encoder = bench.encoder(each, frozen=False)
        torch.manual_seed(0)
        head = BiaffineHead(_HIDDEN, len(bench.labels), norm=True).to(each.device).train(dropout)
        read = live_reader(encoder, encoder.splitter.split(bench.forms))
        parameters = trainable(head, encoder.network.train(dropout), recipe)
        loss = functools.partial(batch_loss, head, read, bench.gold, each)
        return tune(parameters, loss, bench.gold.lengths, len(bench.words), recipe, 1, each).losses

    # Each device draws its own dropout: it only has to run.
    losses(arithmetic, replace(recipe, epochs=2), dropout=True)
    found, expected = (np.diff(losses(each, recipe, dropout=False)) for each in (arithmetic, REFERENCE))
    return {"the falls of the loss": (_relative(found, expected), _TRAINING_TOLERANCE)}


PARTS: dict[str, Callable[[Arithmetic, _Bench], _Differences]] = {
    "embedding": _embedding,
    "probing": _probing,
    "fine-tuning": _fine_tuning,
}
