"""Drawn treebanks with odd labels, multiword tokens and other splits, held to the official UD tools."""

import random
from itertools import pairwise

import pytest

from probing.corpus.evaluation import evaluate_files
from probing.corpus.formats.conllu.reader import read_file
from probing.corpus.formats.conllu.writer import predicted_text
from probing.corpus.labels import label_set, root_relations
from tests.schemes.official import objections, official_scores

SCHEMES = {  # the labels of roots, and of other words
    "ud": (["root"], ["nsubj", "obj", "nmod", "nmod:poss", "acl:relcl"]),
    "stray": (["root"], ["nsubj", "obj", "root"]),
    "prague": (["Pred", "Coord", "ExD"], ["Sb", "Sb_Co", "AuxK", "Coord"]),
    "sud": (["root"], ["comp:obj", "comp:obl@x", "mod@tmod", "subj"]),
    "stanford": (["ROOT"], ["dobj", "prep_of", "NMOD:Poss"]),
}
LETTERS = "aabAé한"  # few, so that forms meet by chance


def cut(sequence, chance, often):
    ends = [0, *(at for at in range(1, len(sequence)) if chance.random() < often), len(sequence)]
    return [sequence[start:end] for start, end in pairwise(ends)]


def token(form, chance):
    """Its form, and its words if it is a multiword token."""
    if chance.random() < 0.25:
        return form, [chance.choice([*LETTERS, form, "ab"]) for _ in range(chance.randint(2, 3))]
    return (f"{form[0]} {form[1:]}" if form[1:] and chance.random() < 0.1 else form), []


def drawn_tokens(chance):
    return [token(form, chance) for form in cut("".join(chance.choices(LETTERS, k=50)), chance, 0.5)]


def split_anew(tokens, chance):
    found = []
    for some in cut(tokens, chance, 0.6):
        text = "".join(form for form, _ in some).replace(" ", "")
        found += some if chance.random() < 0.5 else [token(form, chance) for form in cut(text, chance, 0.5)]
    return found


def drawn_tree(size, chance, roots, others):
    """Mostly a chain, so that two drawings share arcs."""
    heads = [at if chance.random() < 0.7 or not at else chance.randint(1, at) for at in range(size)]
    return heads, [chance.choice(others if head else roots) for head in heads]


def conllu(tokens, chance, scheme, *, untidy=False):
    """`untidy` gives missing and repeated ids, and CoNLL-X's last two columns."""
    lines = []
    for tokens_of_one in cut(tokens, chance, 0.2):
        size = sum(len(words) or 1 for _, words in tokens_of_one)
        arcs, number = zip(*drawn_tree(size, chance, *SCHEMES[scheme]), strict=True), 0
        lines += [f"# sent_id = s{chance.randint(1, 3)}"] * (untidy and chance.random() < 0.6)
        for form, words in tokens_of_one:
            if words:
                misc = chance.choice(["_", "SpaceAfter=No"])
                lines.append(f"{number + 1}-{number + len(words)}\t{form}" + "\t_" * 7 + f"\t{misc}")
            for word in words or [form]:
                number, (head, relation) = number + 1, next(arcs)
                last = f"{head}\t{relation}" if untidy and chance.random() < 0.3 else "_\t_"
                lines.append(f"{number}\t{word}\t_\tX\t_\t_\t{head}\t{relation}\t{last}")
        lines.append("")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("scheme", SCHEMES)
def test_evaluate_equals_the_official_scorer(tmp_path, scheme):
    gold, predicted, seen = tmp_path / "gold", tmp_path / "predicted", set()
    for seed in range(60):
        tokens = drawn_tokens(chance := random.Random(f"{scheme}{seed}"))
        gold.write_bytes(conllu(tokens, chance, scheme).encode())
        predicted.write_bytes(
            conllu(split_anew(tokens, chance) if seed % 6 else tokens, chance, scheme).encode()
        )
        ours = evaluate_files(gold, predicted)[0]
        assert {"las": ours["las"], "uas": ours["uas"]} == pytest.approx(official_scores(gold, predicted)), (
            seed
        )
        seen.add(ours["las"])
    assert len(seen) > 30


@pytest.mark.parametrize("scheme", SCHEMES)
def test_what_check_and_predict_write_is_valid_but_for_the_inputs_labels(command, tmp_path, scheme):
    given, checked, predicted = (tmp_path / name for name in ("given", "checked", "predicted"))
    for seed in range(4):
        chance = random.Random(f"{scheme}{seed}")
        given.write_bytes(conllu(drawn_tokens(chance), chance, scheme, untidy=True).encode())
        assert command("check", given, "--out", checked)[1]["skipped"] == 0
        train = read_file(given).sentences
        labels = label_set(train, roots := len(root_relations(train)))
        trees = [drawn_tree(len(each), chance, labels[:roots], labels[roots:]) for each in train]
        text, _ = predicted_text(given.read_bytes(), "given", lambda _, trees=trees: trees)
        predicted.write_bytes(text.encode())
        for path, allowed in ((checked, scheme == "ud"), (predicted, scheme in ("ud", "stray"))):
            about_labels = () if allowed else ("deprel", "root-is-not-0", "0-is-not-root")
            assert [line for line in objections(path) if not any(map(line.__contains__, about_labels))] == []
        ours = evaluate_files(given, predicted)[0]
        assert ours["las"] == pytest.approx(official_scores(checked, predicted)["las"])
