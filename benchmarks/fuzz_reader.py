"""Damages the demo treebank and a score table at random, and checks what the readers make of them.

    python -m benchmarks.fuzz_reader [--seconds 60] [--seed 0]

A case passes if it is refused with an InputError, or is read into trees that can be written and read back.
The first ten failures of each kind are printed, and their files are kept in a temporary folder.
"""

import argparse
import bz2
import gzip
import io
import lzma
import math
import random
import sys
import tarfile
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from pathlib import Path

import networkx

from probing.corpus.formats.conllu.reader import read_bytes
from probing.corpus.formats.conllu.tokenlists import to_tokenlists
from probing.corpus.formats.conllu.writer import predicted_text, to_conllu
from probing.corpus.formats.score_tables import number, read_table
from probing.corpus.sources import DATA
from probing.errors import InputError

SLOW = 1.0  # CPU seconds for one small file

NAMES = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC"
SENTENCES = (DATA / "demo-train.conllu").read_text(encoding="utf-8").strip().split("\n\n")
TABLE = 'treebank,model,parser_las,probe_las\nEL,"bért, base",83.5,54.8\nKO,xlm,"85,2",1e1\nHE,m,n/a,1.234\n'
CELLS = (
    *(
        "",
        " ",
        "_",
        "#",
        '"',
        '""',
        '"""',
        '"_"',
        "0",
        "1",
        "2",
        "-1",
        "2.0",
        "1.1",
        "0.1",
        "1-2",
        "3-1",
        "²",
    ),
    *("٣", "9" * 5000, ",", ";", ":", "\t", "\n", "\r", "\n\n", "\ufeff", "\u2028", "\xa0", "\x1a", "\x85"),
    *("e\u0301", "é", "Ã©", "한", "😀", "root", "ID", "# x", "a  b", "nan"),
)
FIRST_LINES = (
    f"# global.columns = {NAMES}",
    "# global.columns = ID FORM",
    "# global.columns = FORM ID HEAD DEPREL",
    "# global.columns =",
    NAMES.replace(" ", "\t"),
    "id\tword\t\thead\tdeprel",
    "A title",
    "sep=;",
)


def damage_text(text: str, separator: str, chance: random.Random) -> str:
    rows = [line.split(separator) for line in text.split("\n")]
    at = chance.randrange(len(rows))
    row = rows[at]
    cell = chance.randrange(len(row))
    match chance.randrange(12):
        case 0 | 1 | 2:
            row[cell] = chance.choice(CELLS)
        case 3:
            row[cell] = chance.choice((row[cell] + chance.choice(CELLS), chance.choice(CELLS) + row[cell]))
        case 4:
            row[cell : cell + 1] = chance.choice(([], [row[cell], chance.choice(CELLS)]))
        case 5:
            rows[at : at + 1] = chance.choice(([], [row, row], [[""], row]))
        case 6:
            rows.insert(chance.randrange(len(rows)), rows.pop(at))
        case 7:
            rows.insert(chance.choice((0, 0, at)), [chance.choice(FIRST_LINES)])
        case 8:
            separator = chance.choice((",", ";", " ", "  ", "\t\t", " \t"))
        case 9:
            rows = [['"' + each.replace('"', '""') + '"' if each else "" for each in row] for row in rows]
        case 10:
            width = chance.randrange(1, 14)
            rows = [(row + ["_"] * width)[:width] if len(row) > 1 else row for row in rows]
        case 11:
            order = chance.sample(range(10), chance.randrange(4, 11))
            rows = [[row[column] for column in order] if len(row) == 10 else row for row in rows]
            rows.insert(0, ["# global.columns = " + " ".join(NAMES.split()[column] for column in order)])
    return "\n".join(map(separator.join, rows))


def archived(data: bytes, chance: random.Random) -> bytes:
    kind, packed = chance.randrange(5), io.BytesIO()
    if kind < 3:
        return (gzip.compress(data, mtime=0), bz2.compress(data, 1), lzma.compress(data, preset=0))[kind]
    if kind == 3:
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr(zipfile.ZipInfo("a.conllu"), data, zipfile.ZIP_DEFLATED)
    else:
        with tarfile.open(fileobj=packed, mode="w") as archive:
            member = tarfile.TarInfo("a.conllu")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def damaged(text: str, separator: str, chance: random.Random) -> bytes:
    for _ in range(chance.randrange(5)):
        text = damage_text(text, separator, chance)
    text = text.replace("\n", chance.choice(["\n"] * 8 + ["\r\n", "\r"]))
    data = text.encode(
        chance.choice(["utf-8"] * 12 + ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"]), "replace"
    )
    if chance.random() < 0.1:
        data = archived(data, chance)
    while data and chance.random() < 0.25:
        at = chance.randrange(len(data))
        data = data[:at] + chance.choice((b"", data[at + 1 :], chance.randbytes(1) + data[at + 1 :]))
    return data


def trees(corpus):
    return [(sentence.forms, sentence.heads, sentence.relations) for sentence in corpus.sentences]


def check_reading(data: bytes) -> None:
    corpus = read_bytes(data, "case")
    assert corpus.messages or not corpus.skipped, "a sentence was left out in silence"
    for forms, heads, relations in trees(corpus):
        assert len(forms) == len(heads) == len(relations), "columns of different lengths"
        assert all(forms + relations), "an empty form or relation"
        graph = networkx.DiGraph([(head, word) for word, head in enumerate(heads, 1)])
        assert networkx.is_arborescence(graph), "not a tree"
        assert graph.out_degree(0) == 1, "not one root"
    assert len(to_tokenlists(corpus.sentences)) == len(corpus.sentences), "token lists were lost"
    again = must_read(to_conllu(corpus.sentences))
    assert trees(again) == trees(corpus), "the clean copy has other trees"
    assert not again.skipped, "the clean copy has broken sentences"


def check_predicting(data: bytes) -> None:
    wanted = []

    def chains(sentences):
        wanted.extend((each.forms, tuple(range(len(each))), ("dep",) * len(each)) for each in sentences)
        return [(heads, relations) for _, heads, relations in wanted]

    text, _ = predicted_text(data, "case", chains)
    # A sentence that was copied without a prediction may be readable in the copy, so there can be more.
    found = iter(trees(must_read(text)))
    assert all(tree in found for tree in wanted), "the predictions are not read back"


def must_read(text: str):
    try:
        return read_bytes(text.encode(), "written")
    except InputError as error:
        raise AssertionError("what was written is refused") from error


def check_table(data: bytes) -> None:
    table = read_table(data, "case", ("treebank", "model", "parser_las", "probe_las"))
    for row in table.rows:
        for column in ("parser_las", "probe_las"):
            value = number(table, row, column)
            assert value is None or math.isfinite(value), "not a finite number"


def run(check, data: bytes) -> str:
    start = time.process_time()
    try:
        check(data)
        outcome = "read"
    except InputError:
        outcome = "refused"
    assert time.process_time() - start < SLOW, "slow"
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance, end = random.Random(options.seed), time.monotonic() + options.seconds
    outcomes, failures, folder = Counter(), Counter(), None
    while time.monotonic() < end:
        check = chance.choice((check_reading, check_predicting) * 3 + (check_table,))
        if check is check_table:
            data = damaged(TABLE, ",", chance)
        else:
            data = damaged("\n\n".join(chance.sample(SENTENCES, chance.randint(1, 8))) + "\n\n", "\t", chance)
        try:
            outcomes[run(check, data)] += 1
        except Exception as error:
            outcomes["failed"] += 1
            frame = traceback.extract_tb(error.__traceback__)[-1]
            kind = f"{check.__name__}, {Path(frame.filename).name}:{frame.lineno}"
            failures[kind] += 1
            if failures[kind] <= 10:
                folder = folder or Path(tempfile.mkdtemp(prefix="fuzz-reader-"))
                path = folder / f"{check.__name__}-{outcomes.total()}"
                path.write_bytes(data)
                print(f"{path}: {kind}: {error!r}")
    print(
        f"{outcomes.total():,} cases:",
        ", ".join(f"{outcomes[k]:,} {k}" for k in ("read", "refused", "failed")),
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
