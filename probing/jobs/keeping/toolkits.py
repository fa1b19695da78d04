"""What hopsparser, Stanza or MaChAmp needs to train a parser on the encoder that a study chose."""

import json
import math
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import yaml

from probing.analysis.choice.decision import can_choose, decide
from probing.analysis.ranking.ranks import rank_models
from probing.analysis.results import load_results
from probing.corpus.formats.conllu.writer import complete_conllu
from probing.corpus.sentences import Sentence
from probing.corpus.sources import open_treebank, split
from probing.corpus.splits import hold_out
from probing.errors import InputError
from probing.jobs.keeping.picking import model_named, names_run, only_treebank, pick, study_named, task_of
from probing.jobs.keeping.saving import Written, filling
from probing.store.home import Home
from probing.store.inputs.treebanks import load_sentences
from probing.store.records import Model, Task

_SCRIPT = "train.sh"
_BATCH = 8  # sentences, for hopsparser


@dataclass(frozen=True)
class _Setup:
    model: Model
    folder: Path
    sentences: int  # to train on


def _script(*lines: str) -> str:
    return "\n".join(["#!/bin/sh", "set -e", *lines]) + "\n"


def _hopsparser(setup: _Setup) -> dict[str, str]:
    encoder = {"name": "encoder", "type": "bert", "model": setup.model.weights.source}
    config = {
        "lexers": [
            {"name": "words", "type": "words", "embedding_size": 256, "word_dropout": 0.5},
            {"name": "characters", "type": "chars_rnn", "embedding_size": 64, "lstm_output_size": 128},
            encoder | {"layers": "*", "subwords_reduction": "mean", "weighted": True},
        ],
        "mlp_input": 512,
        "mlp_tag_hidden": 64,
        "mlp_arc_hidden": 512,
        "mlp_lab_hidden": 128,
        "encoder_dropout": 0.3,
        "mlp_dropout": 0.3,
        "batch_size": _BATCH,
        "epochs": 32,
        "lr": {"base": 3e-5, "shape": "linear", "warmup_steps": math.ceil(setup.sentences / _BATCH)},
    }
    command = 'hopsparser train hopsparser.yaml train.conllu model --dev-file dev.conllu "$@"'
    return {
        "hopsparser.yaml": yaml.safe_dump(config, sort_keys=False),
        _SCRIPT: _script('cd "$(dirname "$0")"', command),
    }


def _stanza(setup: _Setup) -> dict[str, str]:
    flags = [
        "python -m stanza.models.parser --mode train --lang und --shorthand und_treeprobe",
        "--train_file train.conllu --eval_file dev.conllu --save_dir model",
        "--no_pretrain --no_upos --no_xpos --no_ufeats",
        f"--bert_model={shlex.quote(setup.model.weights.source)} --bert_finetune",
        f'--bert_hidden_layers {min(4, setup.model.num_layers)} "$@"',
    ]
    return {_SCRIPT: _script('cd "$(dirname "$0")"', " \\\n    ".join(flags))}


def _machamp(setup: _Setup) -> dict[str, str]:
    """MaChAmp reads Jsonnet, so its own defaults are imported from the checkout in which it runs."""
    data = {
        "train_data_path": str(setup.folder / "train.conllu"),
        "dev_data_path": str(setup.folder / "dev.conllu"),
        "word_idx": 1,
        "tasks": {"dependency": {"task_type": "dependency", "column_idx": 6}},
    }
    encoder = json.dumps({"transformer_model": setup.model.weights.source}, ensure_ascii=False)
    dataset, parameters = (shlex.quote(str(setup.folder / name)) for name in ("dataset.json", "params.json"))
    return {
        "dataset.json": json.dumps({"treebank": data}, indent=2, ensure_ascii=False) + "\n",
        "params.json": f'(import "configs/params.json") + {encoder}\n',
        _SCRIPT: _script(
            'cd "${MACHAMP:?Set MACHAMP to the folder of your MaChAmp checkout}"',
            f"python train.py --name treeprobe --dataset_configs {dataset} "
            f'--parameters_config {parameters} "$@"',
        ),
    }


_WRITERS: dict[str, Callable[[_Setup], dict[str, str]]] = {
    "hopsparser": _hopsparser,
    "stanza": _stanza,
    "machamp": _machamp,
}


def save_for(
    toolkit: str, home: Home, named: str, out: Path, *, model: str | None = None, treebank: str | None = None
) -> Written:
    """`toolkit` is one of `TOOLKITS`, and `named` a study or a run. The folder gets the treebank too."""
    task, notes = _chosen_task(home, named, model, treebank)
    _check_plain(task.model, toolkit)
    train, dev = _whole_treebank(home, task, notes)
    files = _WRITERS[toolkit](_Setup(task.model, out.absolute(), len(train)))
    files |= {"train.conllu": complete_conllu(train), "dev.conllu": complete_conllu(dev)}
    with filling(out) as folder:
        for name, text in files.items():
            (folder / name).write_bytes(text.encode())
    if not task.model.weights.local:
        notes.append(
            f"{toolkit} loads the model's latest revision. The study used {task.model.weights.pinned}."
        )
    notes.append(f"Train in an environment that has {toolkit}: sh {shlex.quote(str(out / _SCRIPT))}")
    return Written([out / name for name in sorted(files)], task.model.name, None, notes)


def _chosen_task(home: Home, named: str, model: str | None, treebank: str | None) -> tuple[Task, list[str]]:
    if names_run(home, named):
        task = task_of(home, pick(home, named, model, treebank).run)
        if task is None or not task.method.task.trees:
            raise InputError(f"Run {named} is of no study of trees. Name such a study.")
        return task, []
    results = load_results(home, study_named(home, named))
    treebank = only_treebank(results, treebank)
    if model:
        return results.task(treebank, model_named(results, treebank, model)), []
    if can_choose(results, treebank):
        choice = decide(results, treebank)
        best, verdict = list(choice.chosen), choice.verdict
    else:
        ranking = rank_models(results, treebank, split="dev")
        best, verdict = [entry.model for entry in ranking.entries], ranking.verdict
    if not best:
        raise InputError(f"Study {results.study.id} has no results to choose by. Name a model with --model.")
    return results.task(treebank, best[0]), [f"Took {best[0]}. {verdict}"]


def _check_plain(model: Model, toolkit: str) -> None:
    """The toolkits take one name, of a model with its tokenizer, and read it in their own way."""
    obstacles = {
        "is no pretrained encoder": model.control or model.from_file,
        "is a LoRA adapter": model.base,
        "has its words lower-cased by treeprobe": model.uncased,
        "has its language set by treeprobe": model.language,
        "reads each sentence twice in treeprobe": model.echo,
        "has its tokenizer elsewhere": model.tokenizer != model.weights,
    }
    for obstacle, applies in obstacles.items():
        if applies:
            raise InputError(
                f"{model.name} {obstacle}, so {toolkit} cannot use it. Name another with --model."
            )


def _whole_treebank(
    home: Home, task: Task, notes: list[str]
) -> tuple[tuple[Sentence, ...], tuple[Sentence, ...]]:
    """From its files, since a study such as that of `choose` holds only a sample."""
    if added := [share.name for share in task.dataset.shares[1:]]:
        notes.append(
            f"Only {task.dataset.name} was written, and not what the study added: {', '.join(added)}."
        )
    try:
        treebank = open_treebank(task.request.treebanks[0], home.downloads, encoding=task.request.encoding)
    except InputError as error:
        train, dev = (load_sentences(home, part) for part in (task.dataset.train, task.dataset.dev))
        train = train[: task.dataset.own_sentences]
        notes.append(f"{error} The study's own copy was written, of {len(train):,} training sentences.")
        return hold_out(train) if task.dataset.folds else (train, dev)
    splits = split(treebank, None, None, may_fold=False)
    if not treebank.dev:
        notes.append("The treebank has no dev file, so a tenth of it was held out.")
    return splits.train, splits.dev
