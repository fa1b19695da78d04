"""A worker that stays warm, and answers one line of JSON with another until its input ends."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from probing.corpus.sentences import Sentence
from probing.errors import InputError, StoreError
from probing.store.files import by_key, from_json
from probing.store.home import Home
from probing.store.records import Model
from probing.store.studies import located_run
from probing.worker import devices, perplexity, predicting, tokens
from probing.worker.reporting import plain_reason
from probing.worker.saved.parsing import parser_in
from probing.worker.saved.writing import write_parser


def _answer(home: Home, question: list[Any]) -> Any:
    match question:
        case ["predict", run_id, sentences, device, probabilities]:
            return list(predicting.predict(home, run_id, sentences, device, probabilities))
        case ["predict saved", folder, sentences, device, probabilities]:
            return parser_in(home, Path(folder), device).parse(sentences, probabilities)
        case ["save", run_id, folder, name]:
            return write_parser(home, run_id, Path(folder), name)
        case ["distances", run_id, words, device]:
            return predicting.distances(home, run_id, words, device)
        case ["depths", run_id, words, device]:
            return predicting.depths(home, run_id, words, device)
        case ["evaluate", run_ids, gold, trees, device]:
            sentences = [Sentence(tuple(f), tuple(h), tuple(r), tags=tuple(t)) for f, h, r, t in gold]
            return predicting.evaluate(
                home, [located_run(home, each) for each in run_ids], sentences, trees, device
            )
        case ["check", device]:
            return devices.all_checks(home, device)
        case ["tokens", model, sentences]:
            return tokens.report(home, from_json(Model, model), sentences)
        case ["subwords", model, words]:
            return tokens.subwords_of(home, from_json(Model, model), words)
        case ["perplexity", model, sentences, device, precision]:
            return perplexity.score(home, from_json(Model, model), sentences, device, precision)
    raise ValueError(f"unknown question {question[0]}")


def serve(home: Home) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints stays out of the answers
    for line in sys.stdin:
        try:
            answer = {"value": _answer(home, json.loads(line))}
        except Exception as error:  # the next question may well have an answer
            answer = {"error": plain_reason(error), "refused": isinstance(error, InputError | StoreError)}
        print(json.dumps(answer, default=by_key), file=answers, flush=True)
