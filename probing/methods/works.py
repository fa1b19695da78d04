"""The works that a methods paragraph cites."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Work:
    key: str
    kind: str
    short: str
    fields: dict[str, str]

    def bibtex(self) -> str:
        lines = [f"  {name} = {{{value}}}," for name, value in self.fields.items()]
        return "\n".join([f"@{self.kind}{{{self.key},", *lines, "}", ""])


def _paper(key: str, short: str, author: str, title: str, venue: str, year: int) -> Work:
    fields = {"author": author, "title": f"{{{title}}}", "booktitle": venue, "year": str(year)}
    return Work(key, "inproceedings", short, fields)


_AUTHORS = r"M{\"u}ller-Eberstein, Max and van der Goot, Rob and Plank, Barbara"
DEPPROBE = _paper(
    *("muller-eberstein-etal-2022-probing", "Müller-Eberstein et al., 2022a", _AUTHORS),
    *("Probing for Labeled Dependency Trees", "Proceedings of ACL", 2022),
)
SORT_BY_STRUCTURE = _paper(
    *("muller-eberstein-etal-2022-sort", "Müller-Eberstein et al., 2022b", _AUTHORS),
    *("Sort by Structure: Language Model Ranking as Dependency Probing", "Proceedings of NAACL", 2022),
)
STRUCTURAL_PROBE = _paper(
    *(
        "hewitt-manning-2019-structural",
        "Hewitt and Manning, 2019",
        "Hewitt, John and Manning, Christopher D.",
    ),
    *("A Structural Probe for Finding Syntax in Word Representations", "Proceedings of NAACL", 2019),
)
CONTROL_TASKS = _paper(
    *("hewitt-liang-2019-designing", "Hewitt and Liang, 2019", "Hewitt, John and Liang, Percy"),
    *("Designing and Interpreting Probes with Control Tasks", "Proceedings of EMNLP", 2019),
)
ECHO = Work(
    "springer-etal-2024-repetition",
    "misc",
    "Springer et al., 2024",
    {
        "author": "Springer, Jacob Mitchell and Kotha, Suhas and Fried, Daniel and Neubig, Graham and "
        "Raghunathan, Aditi",
        "title": "{Repetition Improves Language Model Embeddings}",
        "howpublished": "arXiv:2402.15449",
        "year": "2024",
    },
)
BIAFFINE = _paper(
    *("dozat-manning-2017-deep", "Dozat and Manning, 2017", "Dozat, Timothy and Manning, Christopher D."),
    *("Deep Biaffine Attention for Neural Dependency Parsing", "Proceedings of ICLR", 2017),
)
ADAMW = _paper(
    *(
        "loshchilov-hutter-2019-decoupled",
        "Loshchilov and Hutter, 2019",
        "Loshchilov, Ilya and Hutter, Frank",
    ),
    *("Decoupled Weight Decay Regularization", "Proceedings of ICLR", 2019),
)
GREEK_BERT = _paper(
    "koutsikakis-etal-2020-greek",
    "Koutsikakis et al., 2020",
    "Koutsikakis, John and Chalkidis, Ilias and Malakasiotis, Prodromos and Androutsopoulos, Ion",
    "GREEK-BERT: The Greeks visiting Sesame Street",
    "Proceedings of SETN",
    2020,
)
TAGGER = _paper(
    "ma-hovy-2016-end",
    "Ma and Hovy, 2016",
    "Ma, Xuezhe and Hovy, Eduard",
    "End-to-end Sequence Labeling via Bi-directional LSTM-CNNs-CRF",
    "Proceedings of ACL",
    2016,
)
ATTENTION = _paper(
    "parikh-etal-2016-decomposable",
    "Parikh et al., 2016",
    r"Parikh, Ankur and T{\"a}ckstr{\"o}m, Oscar and Das, Dipanjan and Uszkoreit, Jakob",
    "A Decomposable Attention Model for Natural Language Inference",
    "Proceedings of EMNLP",
    2016,
)

Paragraph = list[str | Work]
