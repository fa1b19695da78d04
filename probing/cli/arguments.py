"""Every command and flag. A handler is named as `module:function` and imported only when it runs."""

import argparse
import math
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from probing.corpus.formats.names import INPUTS, TOOLKITS
from probing.errors import InputError
from probing.methods.method import Method
from probing.methods.metrics import LAS, PREDICTING_METRICS
from probing.methods.table import DEPPROBE, METHODS, probes
from probing.methods.tasks import OTHER_TASKS
from probing.options import Option, parse_duration
from probing.request import DEVICES, NOT_FOR_CHOOSING, OPTIONS, PRECISIONS, options_of
from probing.version import VERSION

_TREEBANK = "a CoNLL-U file, a folder of *-train and *-dev files, a UD release (UD_Korean-GSD@2.9), or demo"
_DATA = "a file, or a folder of *-train, *-dev and *-test files: CoNLL-U, IOB2, or TSV, CSV or JSON Lines"
_STUDY = "a study's id, the start of it, or its name"
_KEPT = "a run's id or the start of it, a study (for its best run on dev)"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def _minutes(text: str) -> int:
    if not (seconds := _seconds(text)):
        raise argparse.ArgumentTypeError("a job needs more time than none")
    return math.ceil(seconds / 60)


def _seconds(text: str) -> float:
    try:
        return parse_duration(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error).rstrip(".")) from error


def _gigabytes(text: str) -> float:
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?)\s*(?:([MGT])B?)?", text.upper())) or not float(found[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 16G or 500M")
    return float(found[1]) * {"M": 0.001, "T": 1000}.get(found[2], 1)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="treeprobe",
        description="Find the pretrained encoder, and the layer, that holds the syntax of your language.",
        epilog="Try: treeprobe rank demo --recipe robust --model sentence-transformers/all-MiniLM-L6-v2",
    )
    parser.add_argument("--version", action="version", version=f"treeprobe {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, handler: str, does: str) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name, help=does, description=does[0].upper() + does[1:], allow_abbrev=False
        )
        added.add_argument("--json", action="store_true", help="print one JSON object, and nothing else")
        added.set_defaults(handler=handler, command=name)
        return added

    _add_training(command)
    _add_files(command)
    _add_stored(command)
    ui = command("ui", "system:ui", "open the dashboard")
    ui.add_argument("--port", type=int, metavar="N", help="default: 8501, or the next free one")
    ui.add_argument("--address", help="listen on this address, not on localhost; there is no login")
    ui.add_argument("--no-browser", action="store_true", help="do not open a browser")
    doctor = command(
        "doctor", "system:doctor", "report device, precision, home, disk, and whether the Hub answers"
    )
    doctor.add_argument(
        "--check", action="store_true", help="run small random models on the device, and compare with the CPU"
    )
    doctor.add_argument("--device", choices=DEVICES, default="auto")
    return parser


def _add_option(parser: argparse.ArgumentParser, option: Option, methods: Sequence[Method] = ()) -> None:
    """It is None unless given, so that a study file can set it."""
    usual = option.words(option.default)[1:]
    settings: dict[str, Any] = {"help": option.help + "".join(f" (default: {each})" for each in usual)}
    if option.default is False:
        settings |= {"action": "store_true", "default": None}
    elif option.repeated_as:
        settings |= {"action": "append", "metavar": option.metavar}
    elif option.choices:
        settings["choices"] = list(
            dict.fromkeys(each for method in methods for each in option.choices(method))
        )
    else:
        settings |= {"type": option.value, "metavar": option.metavar}
    parser.add_argument(option.flag, dest=option.name, **settings)


def _add_models(parser: argparse.ArgumentParser) -> None:
    for name in ("models", "tokenizer"):
        _add_option(parser, OPTIONS[name])
    _add_trust(parser)


def _add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trust-remote-code", action="store_true", help="run the code that a model brings")


def _add_training(command: Any) -> None:
    rank = command("rank", "training:train", "train probes, and rank the models by them")
    parser = command("parser", "training:train", "train biaffine parsers, and rank the models by them")
    choose = command("choose", "training:choose", "name the best encoder for a parser, within a time budget")
    transfer = command("transfer", "training:train", "train on each source, and rank them for each target")
    downstream = command("downstream", "training:train", "train on tags, entities or inference")
    served = {
        each: [method for method in METHODS if method.command == name]
        for name, each in {"rank": rank, "parser": parser, "downstream": downstream}.items()
    }
    served |= {choose: [DEPPROBE], transfer: served[rank]}
    for each in (rank, parser, choose, transfer):
        each.add_argument(
            "treebanks", nargs="*", metavar="SOURCE" if each is transfer else "TREEBANK", help=_TREEBANK
        )
    transfer.add_argument(
        "--to",
        action="append",
        default=[],
        metavar="TARGET",
        help="a treebank, or one file to score on; repeatable",
    )
    downstream.add_argument("treebanks", nargs="*", metavar="DATA", help=_DATA)
    downstream.add_argument("--task", choices=list(OTHER_TASKS))
    downstream.add_argument("--method", choices=list(dict.fromkeys(each.name for each in served[downstream])))
    for each in (rank, transfer):
        each.add_argument("--probe", choices=list(probes()), help=f"default: {DEPPROBE.alias}")
    parser.add_argument("--frozen", action="store_true", help="train the head alone")
    choose.add_argument(
        "--budget",
        type=_seconds,
        metavar="TIME",
        help="such as 10m or 2h, as estimated and with the probes; default: about a third of fine-tuning all",
    )
    for each, methods in served.items():
        whose = " of the target" * (each is transfer)
        each.add_argument("--dev", metavar="FILE", help=f"score on this file{whose}")
        each.add_argument("--test", metavar="FILE", help=f"also score what dev chose on this file{whose}")
        each.add_argument("--study", metavar="FILE", help="the request as TOML, or paper; flags override it")
        for option in options_of(*methods):
            if each is not choose or option.name not in NOT_FOR_CHOOSING:
                _add_option(each, option, methods)
        _add_trust(each)
    for each in (rank, parser, transfer, downstream):
        each.add_argument("--estimate", action="store_true", help="only say what time and disk it needs")
        _add_placing(each)
    resume = command("resume", "training:resume", "finish a study that stopped")
    resume.add_argument("study", metavar="STUDY", help=_STUDY)
    _add_trust(resume)
    _add_placing(resume)
    command("cancel", "stored:cancel", "stop a study").add_argument("study", metavar="STUDY", help=_STUDY)


def _add_placing(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("where it runs")
    group.add_argument("--detach", action="store_true", help="return at once, and go on in the background")
    group.add_argument("--slurm", action="store_true", help="as a job array, one task a model and treebank")
    group.add_argument("--partition", metavar="NAME", help="Slurm's partition")
    group.add_argument("--account", metavar="NAME", help="the account that Slurm charges")
    group.add_argument("--qos", metavar="NAME", help="Slurm's quality of service")
    group.add_argument("--gpus", type=int, metavar="N", help="for each Slurm task (default: 0)")
    group.add_argument("--gpu-type", metavar="NAME", help="such as a100; one GPU unless --gpus says more")
    group.add_argument("--cpus", type=int, metavar="N", help="for each Slurm task (default: 2)")
    group.add_argument("--time", dest="minutes", type=_minutes, metavar="TIME", help="likewise (default: 2h)")
    group.add_argument(
        "--memory", dest="memory_gb", type=_gigabytes, metavar="SIZE", help="likewise (default: 16G)"
    )
    group.add_argument(
        "--sbatch", action="append", metavar="NAME[=VALUE]", help="any other option of sbatch; repeatable"
    )


def _add_files(command: Any) -> None:
    check = command("check", "files:check", "read a treebank file, and report what is wrong with it")
    check.add_argument("file", metavar="FILE")
    check.add_argument("--out", metavar="FILE", help="write the usable sentences as clean CoNLL-U")
    predict = command("predict", "files:predict", "parse CoNLL-U or text with a run or a saved parser")
    predict.add_argument("run", metavar="RUN|STUDY|FOLDER", help=f"{_KEPT}, or a folder that save wrote")
    predict.add_argument("file", metavar="FILE", help="or - for standard input")
    predict.add_argument(
        "--input",
        choices=INPUTS,
        help="tokens: words between spaces; words: one a line; text: raw (default: what the file looks like)",
    )
    predict.add_argument("--probabilities", action="store_true", help="write each arc's into MISC")
    predict.add_argument("--out", metavar="FILE", help="default: standard output")
    predict.add_argument("--device", choices=DEVICES, default="auto")
    _add_trust(predict)
    save = command("save", "files:save", "write a parser, or a probe, as a folder that stands alone")
    save.add_argument("run", metavar="RUN|STUDY", help=_KEPT)
    save.add_argument("--out", required=True, metavar="FOLDER", help="a new or empty one")
    save.add_argument("--model", metavar="NAME", help="which of the study's models (default: the best)")
    save.add_argument("--treebank", metavar="NAME", help="which of the study's treebanks, if it has several")
    save.add_argument(
        "--for", dest="toolkit", choices=TOOLKITS, help="write what this toolkit needs to train the encoder"
    )
    evaluate = command("evaluate", "files:evaluate", "score predicted trees against gold ones")
    evaluate.add_argument("gold", metavar="GOLD")
    evaluate.add_argument("predicted", metavar="PREDICTED")
    _add_option(evaluate, OPTIONS["labels"], [DEPPROBE])
    tokens = command("tokens", "files:tokens", "show how each model's tokenizer splits the words")
    tokens.add_argument("treebank", metavar="TREEBANK", help=_TREEBANK)
    _add_models(tokens)
    perplexity = command(
        "perplexity", "perplexity:perplexity", "score text by a masked model's pseudo-perplexity"
    )
    perplexity.add_argument("file", metavar="FILE", help="a text on each line, a treebank, or pairs")
    _add_models(perplexity)
    perplexity.add_argument("--keep", type=int, metavar="N", help="only the N of lowest perplexity")
    perplexity.add_argument("--out", metavar="FILE", help="write those, in the format of the input")
    perplexity.add_argument("--device", choices=DEVICES, default="auto")
    perplexity.add_argument("--precision", choices=PRECISIONS, default="auto")
    for each in (check, predict, evaluate, tokens, perplexity):
        _add_option(each, OPTIONS["encoding"])


def _add_stored(command: Any) -> None:
    command("studies", "stored:studies", "list the studies in the home")
    show = command("show", "stored:show", "show a study's ranking and progress")
    export = command("export", "stored:export", "write a study's figures, tables, data and provenance")
    pack = command("pack", "stored:pack", "put a study into one file, for another home")
    delete = command("delete", "stored:delete", "delete a study, and all that no other study uses")
    score = command("score", "stored:score", "score a study's trained runs on more data, and train nothing")
    rename = command("rename", "stored:rename", "list or change the short names of models and treebanks")
    for each in (show, export, pack, delete, score, rename):
        each.add_argument("study", metavar="STUDY", help=_STUDY)
    score.add_argument("files", nargs="+", metavar="FILE", help="with gold labels, as the study's own data")
    score.add_argument(
        "--by",
        metavar="LIST",
        help="break scores down: relation, arc-length, sentence-length, or a comment's key",
    )
    score.add_argument("--device", choices=DEVICES, default="auto")
    _add_option(score, OPTIONS["encoding"])
    _add_trust(score)
    for each in (show, export):
        _add_option(each, OPTIONS["rank_by"])
    show.add_argument("--runs", action="store_true", help="list every run, with its id")
    export.add_argument("--out", required=True, metavar="FOLDER", help="or a name that ends in .zip")
    export.add_argument("--width", choices=("column", "full"), help="default: what suits each figure")
    for each, lasting in ((export, "for this export alone"), (rename, "an empty NAME restores the default")):
        about = f"of a model or treebank; {lasting}; repeatable"
        each.add_argument("--short-name", action="append", default=[], metavar="NAME=MODEL", help=about)
    pack.add_argument("--out", metavar="FILE", help="default: STUDY.treeprobe.zip")
    command("unpack", "stored:unpack", "open a packed study in this home").add_argument(
        "file", metavar="FILE"
    )
    correlate = command("correlate", "stored:correlate", "measure how well probes predict parsers")
    source = correlate.add_mutually_exclusive_group()
    source.add_argument("--published", action="store_true", help="the paper's 46 pairs, not the stored runs")
    source.add_argument(
        "--csv", metavar="FILE", help="columns treebank, model, parser_las and perhaps probe_las"
    )
    correlate.add_argument(
        "--exclude", action="append", default=[], metavar="TEXT", help="models named with it"
    )
    correlate.add_argument(
        "--metric",
        choices=[metric.name for metric in PREDICTING_METRICS],
        default=LAS.name,
        help="of the probe",
    )
    correlate.add_argument("--setting", type=int, default=1, metavar="N", help="of recipes; 1 has most pairs")
    _add_option(correlate, OPTIONS["encoding"])
    cache = command("cache", "system:cache", "show or clear the embedding cache")
    cache.add_argument("--clear", action="store_true", help="remove all that is not in use")
    cache.add_argument("--cap", type=_gigabytes, metavar="GB", help="set the largest size (default: 30)")
