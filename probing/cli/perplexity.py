"""The perplexity command."""

from argparse import Namespace
from dataclasses import asdict
from statistics import median
from typing import Any

from probing.cli.files import other_than, write_text
from probing.cli.output import say, show_table, warn, warn_of
from probing.cli.watching import counting
from probing.corpus.formats.passages import read_passages
from probing.corpus.formats.unpack import load
from probing.errors import InputError
from probing.figures.spec.tables import Cell, Table
from probing.jobs.perplexity import perplexities
from probing.settings import user_path
from probing.store.opening import open_home

_SHOWN = 5  # of the best, and of the worst


def perplexity(arguments: Namespace) -> dict[str, Any]:
    if len(arguments.models or ()) != 1:
        raise InputError("Name one masked language model, such as --model FacebookAI/xlm-roberta-base.")
    if arguments.keep is not None and arguments.keep < 1:
        raise InputError(f"keep must be 1 or more, not {arguments.keep}.")
    if arguments.out and not arguments.keep:
        raise InputError("--out goes with --keep N, which says how many to write.")
    out = other_than(arguments.file, arguments.out) if arguments.out else None
    path = user_path(arguments.file)
    read = read_passages(load(path), path.name, encoding=arguments.encoding)
    warn_of(read.messages)
    texts = [passage.text for passage in read.passages]
    with counting(len(texts), read.kind) as advance:
        settings = (arguments.models[0], arguments.tokenizer, arguments.device, arguments.precision)
        values = perplexities(open_home(), texts, *settings, lambda text: warn(f"warning: {text}"), advance)
    order = sorted(range(len(texts)), key=values.__getitem__)
    kept = order[: arguments.keep]
    if len(kept) < (arguments.keep or 0):
        warn(f"warning: {path.name} has only {len(kept):,} {read.kind}, so all are kept.")
    if out:
        write_text(out, read.written(kept))
    shown = order if len(order) <= 2 * _SHOWN else order[:_SHOWN] + order[-_SHOWN:]
    rows: list[list[Cell]] = [[values[at], read.passages[at].line, texts[at]] for at in shown]
    caption = f"The best and the worst of {len(texts):,} {read.kind}. The median is {median(values):.1f}."
    show_table(
        arguments,
        Table(name="perplexity", columns=["Perplexity", "Line", "Text"], rows=rows, caption=caption),
    )
    if arguments.keep:
        fate = f"They are in {out}." if out else "To write them, add --out FILE."
        say(arguments, f"The best {len(kept):,} have a perplexity of at most {values[kept[-1]]:.1f}. {fate}")
    return {
        "sentences": [
            {"text": texts[at], "perplexity": values[at], "line": read.passages[at].line}
            for at in sorted(kept)
        ],
        "messages": [asdict(message) for message in read.messages],
    }
