"""A model's word vectors for the caller's own use."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from probing.corpus.sources import Treebank
from probing.errors import ModelError
from probing.jobs.workers import death_text, start_module
from probing.store.files import write_json
from probing.store.home import Home
from probing.store.records import Model


def word_vectors(
    home: Home, treebank: Treebank, model: Model, layers: Sequence[int], device: str, precision: str
) -> list[np.ndarray]:
    """[layers, words, hidden size] for each sentence of train, dev and test in turn."""
    files = [[sentence.forms for sentence in corpus.sentences] for corpus in treebank.corpora]
    order = {"model": model, "layers": layers, "files": files, "device": device, "precision": precision}
    with TemporaryDirectory(dir=home.root, prefix=".vectors-") as folder:
        write_json(Path(folder, "order.json"), order, durable=False)
        with start_module("probing.worker.exporting", home.root, folder, stdout=subprocess.PIPE) as worker:
            try:
                reason = worker.communicate()[0].strip().rpartition("\n")[2]
            finally:
                worker.kill()  # it has its own process group, which Ctrl-C does not reach
        if worker.returncode:
            raise ModelError(reason or death_text(worker.returncode))
        cuts = (np.cumsum(list(map(len, sentences)))[:-1] for sentences in files)
        return [
            each
            for at, own in enumerate(cuts)
            for each in np.split(np.load(Path(folder, f"{at}.npy")), own, 1)
        ]
