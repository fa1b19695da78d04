"""Writes made-up but consistent studies into a home, for tests and benchmarks of the reading side."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from probing.corpus.scoring import count_correct, scores
from probing.corpus.sentences import Sentence, source_of
from probing.methods.layer_names import Layer, middle_layer, resolve_layers
from probing.request import SEEDS, Request, Source
from probing.store.files import digest
from probing.store.fits import pack_arrays
from probing.store.home import Home
from probing.store.identity import run_id
from probing.store.inputs.treebanks import describe, save_sentences
from probing.store.records import Dataset, Location, Model, PlannedRun, Run, Study, Task, Training
from probing.store.runs import load_link, save_bundled
from probing.store.studies import now, save_study

LABELS = ("root", "nsubj", "obj", "det", "amod", "case", "obl", "punct")
WORDS = ("the", "river", "carries", "old", "boats", "to", "a", "quiet", "town", "and", "sleeps", "today")


def make_study(
    home: Home,
    *,
    models: int = 3,
    sentences: int = 60,
    layers: str = "all,mix",
    seeds: Sequence[int] = SEEDS,
    treebanks: int | Sequence[str] = 1,
    method: str = "probe",
    test: bool = False,
    controls: Sequence[str] = (),
    names: Sequence[str] | None = None,
    words: Sequence[str] = WORDS,
    blocks: int | Sequence[int] = 4,
    quality: Sequence[float | Sequence[float]] | None = None,
    fragmentation: Sequence[float | None] | None = None,
    losses: dict[tuple[str, int], tuple[float, ...]] | None = None,
    recipe: str = "paper",
    folds: bool = False,
    rank_by: str | None = None,
    name: str = "Made-up study",
) -> Study:
    """A finished study. Models get worse from first to last, unless `quality` (0 to 1) says otherwise.

    `names`, `blocks`, `fragmentation` and `quality` are by model, and a model's quality may be by seed.
    `losses` are by model and seed. Calls that differ only in `method` share their sentences and models.
    """
    names = names or [f"org/model-{number}" for number in range(1, models + 1)]
    depths = [blocks] * len(names) if isinstance(blocks, int) else blocks
    qualities = quality or [0.8 - 0.4 * at / len(names) for at in range(len(names))]
    banks = [f"Treebank-{n}" for n in range(1, treebanks + 1)] if isinstance(treebanks, int) else treebanks
    request = Request(
        treebanks=tuple(Source(bank) for bank in banks),
        models=tuple(names),
        method=method,
        recipe=recipe,
        layers=layers,
        rank_by=rank_by,
        seeds=tuple(seeds),
        precision="fp32",
        controls=tuple(controls),
    )
    entrants = [(_model(at, names[at], depths[at]), qualities[at]) for at in range(len(names))]
    if "random" in controls:
        entrants += [(_model(at, names[at], depths[at], "random"), 0.2) for at in range(len(names))]
    if "neighbour" in controls:
        nowhere = Location("neighbour", "0")
        entrants.append((Model("Next word", nowhere, nowhere, "", 0, 0, 0, "neighbour"), 0.1))

    tasks, subwords = [], dict(zip(names, fragmentation or [1.5] * len(names), strict=True))
    for bank in banks:
        dataset, parts = _dataset(home, bank, sentences, words, test, folds)
        gold = {split: _flat(parts[split]) for split in dataset.scored}
        for model, level in entrants:
            tasks.append(_task(dataset, model, request))
            for planned in tasks[-1].runs:
                own = level[seeds.index(planned.seed)] if isinstance(level, Sequence) else level
                loss = (losses or {}).get((model.name, planned.seed))
                _write_run(home, tasks[-1], planned, gold, own, subwords.get(model.name), loss)
    study_id = digest(name, rank_by, [(task.model.name, [run.id for run in task.runs]) for task in tasks])
    study = Study(study_id, name, now(), request, tuple(tasks))
    save_study(home, study)
    return study


def _generator(*key: object) -> np.random.Generator:
    return np.random.default_rng(int(digest(*key), 16))


def _model(at: int, name: str, blocks: int, control: str = "") -> Model:
    place, width = Location(name, digest(name) * 2), 128 * (at + 1)
    shown = f"{name} (random weights)" if control else name
    return Model(shown, place, place, "bert", blocks, width, 4 * width, control)


def _sentence(generator: np.random.Generator, words: Sequence[str], sent_id: str) -> Sentence:
    length = int(generator.integers(3, 22))
    forms = tuple(words[at] for at in generator.integers(len(words), size=length))
    root = int(generator.integers(1, length + 1))
    heads = tuple(
        min(word + step, root) if word < root else max(word - step, root) if word > root else 0
        for word, step in enumerate(generator.geometric(0.5, length).tolist(), 1)
    )
    labels = generator.integers(1, len(LABELS), size=length)
    relations = tuple(LABELS[label] if head else "root" for head, label in zip(heads, labels, strict=True))
    rows = (f"{at + 1}\t{forms[at]}\t_\t_\t_\t_\t{heads[at]}\t{relations[at]}\t_\t_" for at in range(length))
    lines = (f"# sent_id = {sent_id}", f"# text = {' '.join(forms)}", *rows)
    return Sentence(forms, heads, relations, source_of(lines), sent_id=sent_id)


def _dataset(
    home: Home, name: str, size: int, words: Sequence[str], test: bool, folds: bool
) -> tuple[Dataset, dict[str, list[Sentence]]]:
    sentences, parts = {}, {}
    for split, count in ({"train": 20, "dev": size} | ({"test": size} if test else {})).items():
        generator = _generator(name, split)
        sentences[split] = [_sentence(generator, words, f"{split}-{at + 1}") for at in range(count)]
        parts[split] = describe(sentences[split])
        save_sentences(home, parts[split], sentences[split])
    return Dataset(
        name, parts["dev" if folds else "train"], parts["dev"], parts.get("test"), folds
    ), sentences


def _flat(sentences: Sequence[Sentence]) -> tuple[np.ndarray, ...]:
    """Lengths [sentences]; then heads, labels and the root of each word's sentence [words]."""
    lengths = np.array([len(sentence) for sentence in sentences])
    heads = np.fromiter(chain.from_iterable(sentence.heads for sentence in sentences), np.int16)
    labels = np.array([LABELS.index(each) for sentence in sentences for each in sentence.relations], np.int16)
    return lengths, heads, labels, np.repeat([s.heads.index(0) + 1 for s in sentences], lengths)


def _task(dataset: Dataset, model: Model, request: Request) -> Task:
    training = Training(request.method, request.recipe, "fp32")
    layers: Sequence[Layer] = [model.num_layers]
    if request.spec.layers and model.num_layers:
        layers = resolve_layers(request.layers, model.num_layers)
    seeds = request.seeds if model.num_layers else request.seeds[:1]
    runs = [PlannedRun(run_id(dataset, model, training, at, s), at, s) for at in layers for s in seeds]
    return Task(dataset, model, training, tuple(runs), request)


def _write_run(
    home: Home,
    task: Task,
    planned: PlannedRun,
    gold: dict[str, tuple[np.ndarray, ...]],
    level: float,
    fragmentation: float | None,
    losses: tuple[float, ...] | None,
) -> None:
    generator, model, method = _generator(planned.id), task.model, task.training.method
    if method == "parser":
        level = 0.5 + level / 2
    elif task.training.spec.layers and planned.layer != "mix":
        level *= 1 - 0.8 * abs(planned.layer - middle_layer(model.num_layers)) / max(model.num_layers, 1)

    predictions, by_split = {}, {}
    for split, (lengths, heads, labels, roots) in gold.items():
        # A wrong word hangs from the root, which keeps every prediction a tree.
        wrong_head, wrong_label = (generator.random((2, len(heads))) > [[level], [level**0.5]]) & (heads > 0)
        other = generator.integers(1, len(LABELS), size=len(heads))
        found = np.where(wrong_head, roots, heads), np.where(wrong_label, other, labels)
        counts = count_correct(lengths, heads, labels, *found)
        predictions |= {f"{split}.heads": found[0].astype(np.int16), f"{split}.counts": counts}
        predictions[f"{split}.labels"] = found[1].astype(np.int16)
        by_split[split] = scores(counts)

    alpha = None
    if planned.layer == "mix":
        peak = np.exp(-abs(np.arange(model.num_layers + 1) - middle_layer(model.num_layers)) / 2)
        weights = {part: generator.dirichlet(200 * peak) for part in ("structure", "relations")}
        alpha = {part: tuple(each.tolist()) for part, each in weights.items()}
    run = Run(
        id=planned.id,
        dataset=task.dataset,
        model=model,
        training=task.training,
        layer=planned.layer,
        seed=planned.seed,
        scores=by_split,
        labels=LABELS,
        epochs=5,
        parameters=12 * model.num_layers * model.hidden_size**2 + 30_000 * model.hidden_size,
        seconds=2.0 if task.training.spec.layers else 60.0,
        embedding_seconds=model.hidden_size / 16,
        device="cpu",
        versions={"treeprobe": "0"},
        command=task.request.command(),
        created=now(),
        alpha=alpha,
        fragmentation=fragmentation,
        history={"train_loss": losses} if losses else {},
    )
    save_bundled(home, run, predictions, pack_arrays({}))


def file_of(home, run_id, what):
    """A run's `link`, or its fit's `record`, `weights` or evaluation on `dev`."""
    link = load_link(home, run_id)
    return {
        "link": home.run(run_id),
        "record": home.fit(link.fit) / "fit.json",
        "weights": home.fit(link.fit) / "weights.npz",
        "dev": home.evaluation(link.fit, link.dataset.dev.trees),
    }[what]
