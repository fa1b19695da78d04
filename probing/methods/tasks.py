"""What there is to predict: trees, tags, entities, or the label of a pair."""

from dataclasses import dataclass

from probing.errors import InputError


@dataclass(frozen=True)
class TaskKind:
    name: str
    label: str
    reader: str  # module:function, from a file's bytes and name to a `Corpus`
    counting: str  # how its scores count, for the methods paragraph
    file_format: str = "CoNLL-U"
    suffixes: tuple[str, ...] = ()  # of its files; none where a treebank has what it needs
    trees: bool = False
    pairs: bool = False  # an example is two texts with one label
    spans: bool = False  # its tags mark spans, in IOB2

    @property
    def unit(self) -> str:
        return "pair" if self.pairs else "sentence"


PARSING = TaskKind(
    "parsing",
    "dependency parsing",
    "probing.corpus.formats.conllu.reader:read_bytes",
    "Scores count punctuation and ignore relation subtypes",
    trees=True,
)
UPOS = TaskKind("upos", "UPOS tagging", "probing.corpus.examples:read_upos", "Scores are accuracies")
NER = TaskKind(
    "ner",
    "named entities",
    "probing.corpus.formats.entities:read_entities",
    "Scores are micro F1 over entities with their exact span and type",
    "A word and its IOB2 tag a line",
    ("iob2", "iob", "bio", "conll", "txt", "tsv", "csv"),
    spans=True,
)
NLI = TaskKind(
    "nli",
    "inference",
    "probing.corpus.formats.pairs:read_inference",
    "Scores are accuracies",
    "TSV, CSV or JSON Lines of premise, hypothesis and label",
    ("tsv", "csv", "jsonl", "json", "txt"),
    pairs=True,
)
TASKS = {task.name: task for task in (PARSING, UPOS, NER, NLI)}
OTHER_TASKS = {name: task for name, task in TASKS.items() if not task.trees}


def task_named(name: str) -> TaskKind:
    if name not in TASKS:
        raise InputError(f"{name!r} is not a task. Choose from {', '.join(TASKS)}.")
    return TASKS[name]
