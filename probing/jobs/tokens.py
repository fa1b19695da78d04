"""Tokenizer reports for several models, where one that fails does not stop the rest."""

from collections.abc import Sequence

from probing.corpus.sources import Treebank
from probing.errors import InputError, ModelError
from probing.jobs.service import Forms, Service
from probing.store.caches.tokens import TokenReport
from probing.store.home import Home
from probing.store.records import Failure, Model
from probing.studies.models import resolve_models


def words_of(treebank: Treebank) -> tuple[str, Forms]:
    """The dev set where there is one, since accuracy is measured there, and the name of what was taken."""
    corpus = treebank.dev or treebank.train
    return "dev" if treebank.dev else "all", [sentence.forms for sentence in corpus.sentences]


def token_reports(
    service: Service, models: Sequence[Model], sentences: Forms
) -> tuple[dict[str, TokenReport], list[Failure]]:
    reports, failed = {}, []
    for model in models:
        try:
            reports[model.name] = service.tokens(model, sentences)
        except ModelError as error:
            failed.append(Failure(model.name, str(error)))
    return reports, failed


def survey(
    home: Home, treebank: Treebank, texts: Sequence[str], tokenizer: str | None
) -> tuple[str, dict[str, TokenReport], list[Failure]]:
    """For models as the user types them: the split's name, the reports, and the failures."""
    if not texts:
        raise InputError("Name at least one model, such as google-bert/bert-base-multilingual-cased.")
    (models, refused), (split, sentences) = resolve_models(home, texts, tokenizer), words_of(treebank)
    with Service(home) as service:
        reports, failed = token_reports(service, list(models.values()), sentences)
    return split, reports, refused + failed
