"""Which array of a file of vectors belongs to which sentence."""

from collections.abc import Sequence

from probing.corpus.sentences import Sentence
from probing.corpus.sources import Treebank
from probing.errors import InputError
from probing.store.inputs.vector_files import opened
from probing.store.records import Model


def places_of(
    model: Model, treebank: Treebank, parts: Sequence[Sequence[Sentence]]
) -> tuple[tuple[int, ...], ...]:
    """The file has the sentences of train, dev and test in turn, before any sampling."""
    whole = [(corpus, sentence) for corpus in treebank.corpora for sentence in corpus.sentences]
    with opened(model.weights.source) as arrays:
        words = [array.shape[1] for array in arrays]
    skipped = sum(corpus.skipped for corpus in treebank.corpora)
    left_out = f" Reading left out {skipped:,} of the sentences, which the file must lack too." * bool(
        skipped
    )
    for number, ((corpus, sentence), count) in enumerate(zip(whole, words, strict=False)):
        if count != len(sentence):
            raise InputError(
                f"{corpus.name}, line {sentence.line}: the sentence has {len(sentence)} words, but "
                f"array {number} "
                f"of {model.name} has {count}. Give one vector a syntactic word, and none for "
                f"subwords.{left_out}",
                sentence.line,
            )
    if len(words) != len(whole):
        files = " and then ".join(corpus.name for corpus in treebank.corpora)
        raise InputError(
            f"{model.name} has {len(words):,} sentences, but {files} have {len(whole):,}.{left_out}"
        )
    place = {(sentence.line, sentence.source): at for at, (_, sentence) in enumerate(whole)}
    return tuple(tuple(place[sentence.line, sentence.source] for sentence in own) for own in parts)
