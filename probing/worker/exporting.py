"""`python -m probing.worker.exporting HOME FOLDER`: writes there the vectors that its order asks for."""

import json
import sys
from pathlib import Path

import numpy as np

from probing.encoders.loading import load_encoder
from probing.encoders.vectors import embed
from probing.store.files import from_json
from probing.store.home import Home
from probing.store.opening import open_home
from probing.store.records import Model
from probing.worker.devices import chosen_device, require
from probing.worker.reporting import plain_reason


def write_vectors(home: Home, folder: Path) -> None:
    """Each file of the treebank by itself, in the batches in which a study reads it."""
    order = json.loads((folder / "order.json").read_bytes())
    device, layers = chosen_device(home, order["device"]), order["layers"]
    precision = device.best_precision if order["precision"] == "auto" else order["precision"]
    arithmetic = require(home, device, precision, "embedding")
    encoder = load_encoder(home, from_json(Model, order["model"]), arithmetic, deepest=max(layers))
    for number, sentences in enumerate(order["files"]):
        vectors = embed(encoder, sentences, layers)
        np.save(
            folder / f"{number}.npy", [each[vectors.row].float().numpy() for each in vectors.layers.values()]
        )


if __name__ == "__main__":
    try:
        write_vectors(open_home(sys.argv[1]), Path(sys.argv[2]))
    except Exception as error:  # the caller raises it, as one plain sentence
        print(plain_reason(error))
        sys.exit(1)
