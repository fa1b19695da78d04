"""The official UD scorer and validator, as oracles, and the files that they are tried on."""

import io
from pathlib import Path

from udtools import udeval
from udtools.validator import Validator

CASES = Path(__file__).parent / "cases"


def official_scores(gold, predicted):
    found = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, predicted)))
    return {"las": 100 * found["LAS"].f1, "uas": 100 * found["UAS"].f1}


def objections(path):
    """What the validator says at level 2, if the file fails."""
    output = io.StringIO()
    state = Validator(lang="ud", level=2, output=output, max_store=1000).validate_files([str(path)])
    found = [line for line in output.getvalue().splitlines() if "]: [L" in line]
    return [] if state.passed() else found or [output.getvalue()]


def texts(answer):
    return " ".join(message["text"] for message in answer.get("messages", ()))
