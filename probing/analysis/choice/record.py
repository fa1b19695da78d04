"""How well the rule of `choose` does on some of the evidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from probing.analysis.agreement.ordering import Within, is_clear, within
from probing.analysis.choice.expectation import Expectation, Gap, Group, facts_of


@dataclass(frozen=True)
class Record:
    order: Within  # of the pairs whose parsers are clearly apart
    gaps: tuple[tuple[Gap, float], ...]  # estimated and true, for every pair

    @property
    def covered(self) -> int:
        return sum(gap.low <= true <= gap.high for gap, true in self.gaps)


def record_of(groups: Sequence[Group], rule_for: Callable[[Group], Expectation]) -> Record:
    points, gaps = [], []
    for at, (group, rule) in enumerate((group, rule_for(group)) for group in groups):
        points += [replace(row.pair, treebank=str(at), predictor=rule.odds(facts_of(row))) for row in group]
        gaps += [
            (rule.gap(facts_of(a), facts_of(b)), a.pair.parser - b.pair.parser)
            for a, b in combinations(group, 2)
        ]
    return Record(within(points, counts=is_clear), tuple(gaps))
