"""Prints the table of docs/choosing.md from probing/data/choice-study.csv, and trains nothing.

    python -m benchmarks.choice [--design]

Each design treebank is scored by a rule fitted without it, and those set aside by the rule that ships.
"""

import argparse
import csv
import sys
from dataclasses import replace
from statistics import fmean, median

from benchmarks.measuring import Targets
from probing.analysis.agreement.ordering import is_clear, within
from probing.analysis.agreement.own_study import FILE
from probing.analysis.choice.expectation import calibrate, expectation, facts_of, groups_of, usable
from probing.analysis.choice.record import record_of


def report(recipe: str, set_aside: bool, targets: Targets | None) -> None:
    design = groups_of([row for row in usable(recipe) if not row.set_aside])
    groups = groups_of([row for row in usable(recipe) if row.set_aside == set_aside])

    def rule_for(group):
        others = [other for other in design if other[0].pair.treebank != group[0].pair.treebank]
        return expectation(recipe) if set_aside else calibrate(others)

    own, published = ([group for group in groups if group[0].own is side] for side in (True, False))
    ours, theirs = record_of(own, rule_for), record_of(published, rule_for)
    pairs = [row.pair for group in own for row in group]
    alone = within(pairs, counts=is_clear)
    size = within([replace(r.pair, predictor=facts_of(r).capacity) for g in own for r in g], counts=is_clear)
    share = sum(row.costs[0] for g in own for row in g) / sum(row.costs[1] for g in own for row in g)
    miss = fmean(abs(gap.value - true) for gap, true in theirs.gaps)
    guess = median(true for _, true in theirs.gaps)  # the best constant, chosen with hindsight
    constant = fmean(abs(guess - true) for _, true in theirs.gaps)
    wide = [gap.low > 0 for gap, true in theirs.gaps if round(true, 1) >= 2]
    covered = (ours.covered + theirs.covered) / len(ours.gaps + theirs.gaps)
    print(
        f"\n{'Set aside' if set_aside else 'Design'}, {recipe} recipe: {len(own)} + {len(published)} "
        "treebanks"
    )
    for name, found in (("The rule", ours.order), ("The probe alone", alone), ("Capacity alone", size)):
        print(f"  {name}: {found.pairs_right:g} of {found.pairs} pairs right, {found.las_lost:.2f} LAS lost")
    print(f"  Compute: {share:.1%} of fine-tuning all")
    print(f"  XLM-R against mBERT: off by {miss:.2f} LAS, and the best constant by {constant:.2f}")
    print(f"  Winner named where the published gap is 2 or more: {sum(wide)} of {len(wide)}")
    print(
        f"  Intervals that hold the gap: {ours.covered} of {len(ours.gaps)} own, {theirs.covered} of "
        f"{len(theirs.gaps)} published"
    )
    print(
        "  Their half-width for XLM-R against mBERT: "
        f"{fmean((g.high - g.low) / 2 for g, _ in theirs.gaps):.2f}"
    )
    if targets:
        targets.check("% of clear pairs right", 100 * ours.order.pairs_right / ours.order.pairs, least=92)
        targets.check("LAS lost", ours.order.las_lost, most=0.3)
        targets.check("Share of the compute", share, most=0.1)
        targets.check("Error of the gap to mBERT", miss, most=min(1.0, constant))
        targets.check("Share of wide gaps with a winner", fmean(wide), least=0.75)
        targets.check("Share of intervals that hold the gap", covered, least=0.7, most=0.9)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--design", action="store_true", help="leave what was set aside unseen")
    design, targets = parser.parse_args().design, Targets()
    for recipe in ("paper", "robust"):
        print(f"\n{recipe}: {expectation(recipe)}")
        for set_aside in (False,) if design else (False, True):
            report(recipe, set_aside, targets if set_aside and recipe == "paper" else None)
    for row in csv.DictReader(FILE.read_text(encoding="utf-8").splitlines()):
        if row["parser_las_again"] and not (design and row["part"] == "set-aside"):
            print(
                f"Two seeds of {row['model']} on {row['treebank']}: {row['parser_las']}, "
                f"{row['parser_las_again']}"
            )
        if row["parser_las_longer"] and not (design and row["part"] == "set-aside"):
            print(
                f"Twice the epochs of {row['model']} on {row['treebank']}: {row['parser_las']}, "
                f"{row['parser_las_longer']}"
            )
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
