"""One entry of the embedding cache: written a batch at a time, resumable, checksummed, memory-mapped.

Layer files grow by plain appends, so a full disk is an error; a write into a mapped file would be SIGBUS.
"""

import shutil
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import torch
from torch import Tensor

from probing.encoders.arithmetic import Arithmetic
from probing.encoders.encoder import Encoder
from probing.encoders.stored import StoredVectors
from probing.encoders.vectors import Vectors, rows_of
from probing.store.caches.embeddings import LayerFile, Manifest, mark_used, read_manifest
from probing.store.files import write_bytes, write_json, writing
from probing.store.home import Home

VectorSource = Encoder | StoredVectors
_CHECKPOINT_SECONDS = 5.0


class CacheEntry:
    """The caller holds the entry's lock."""

    def __init__(
        self,
        home: Home,
        key: str,
        sentences: Sequence[Sequence[str]],
        hidden_size: int,
        arithmetic: Arithmetic,
    ) -> None:
        self._home, self._key, self._folder = home, key, home.embeddings / key
        self._sentences, self._hidden_size, self._arithmetic = sentences, hidden_size, arithmetic
        self._lengths = np.array([len(forms) for forms in sentences])
        self._row_bytes = hidden_size * arithmetic.dtype.itemsize
        self.words = int(self._lengths.sum())
        self.manifest = read_manifest(home, key)

    def _path(self, layer: int) -> Path:
        return self._folder / f"layer-{layer}.bin"

    def verify(self, layers: Sequence[int]) -> None:
        """Forget whatever is damaged, so that it is computed again."""
        manifest = self.manifest
        finished = manifest and any(file.words == self.words for file in manifest.layers.values())
        if manifest is None or (finished and _crc(self._folder / "order.bin") != manifest.order_crc):
            shutil.rmtree(self._folder, ignore_errors=True)
            self.manifest = None
            return
        sound = {
            layer: file
            for layer, file in manifest.layers.items()
            if int(layer) not in layers
            or _crc(self._path(int(layer)), file.words * self._row_bytes) == file.crc
        }
        if sound != manifest.layers:
            self._save(replace(manifest, layers=sound))
        mark_used(self._home, self._key)

    def lacking(self, layers: Sequence[int]) -> list[int]:
        return [layer for layer in layers if not (self.manifest and self.manifest.has(layer))]

    def fill(self, encoder: VectorSource, layers: Sequence[int], advance: Callable[[int], None]) -> None:
        """Compute these layers in one pass, from where an earlier pass stopped. `advance` counts words."""
        manifest = self.manifest or Manifest(encoder.model.name, self.words, encoder.parameters, 0)
        manifest = replace(manifest, fragmentation=encoder.fragmentation(self._sentences))
        files = {str(layer): manifest.layers.get(str(layer), LayerFile()) for layer in layers}
        skipped, done, order = min(file.words for file in files.values()), 0, []
        started = saved = time.perf_counter()
        with writing(self._folder), ExitStack() as stack:
            self._folder.mkdir(parents=True, exist_ok=True)
            handles = {name: stack.enter_context(self._path(int(name)).open("ab")) for name in files}
            for name, handle in handles.items():
                handle.truncate(files[name].words * self._row_bytes)
            stream = stack.enter_context(closing(encoder.stream(self._sentences, layers, skipped)))
            for numbers, vectors in stream:
                words = int(self._lengths[numbers].sum())
                if vectors is not None:
                    for name, rows in zip(files, self._stored(vectors), strict=True):
                        files[name] = _append(handles[name], files[name], rows[files[name].words - done :])
                order.append(numbers)
                done += words
                advance(words)
                # The last word is recorded below, together with the order that gives it meaning.
                if time.perf_counter() - saved > _CHECKPOINT_SECONDS and done < self.words:
                    for handle in handles.values():
                        handle.flush()
                    self._save(replace(manifest, layers=manifest.layers | files))
                    saved = time.perf_counter()
        data = np.concatenate(order).astype("<i8").tobytes()
        if manifest.order_crc not in (0, zlib.crc32(data)):  # the tokenizer now splits words otherwise
            manifest = replace(manifest, layers={})
        write_bytes(self._folder / "order.bin", data, durable=False)
        seconds = (time.perf_counter() - started) * self.words / (self.words - skipped) / max(*layers, 1)
        self._save(
            replace(
                manifest, layers=manifest.layers | files, order_crc=zlib.crc32(data), seconds_a_layer=seconds
            )
        )

    def _stored(self, vectors: Tensor) -> np.ndarray:
        """[layers, words, bytes]"""
        return vectors.to(self._arithmetic.dtype).cpu().view(torch.uint8).numpy()

    def _save(self, manifest: Manifest) -> None:
        write_json(self._folder / "manifest.json", manifest, durable=False)
        self.manifest = manifest

    def open(self, layers: Sequence[int]) -> Vectors:
        order = np.fromfile(self._folder / "order.bin", "<i8")
        # Copy-on-write, because torch has no read-only tensors; nothing ever writes.
        mapped = {
            layer: torch.from_numpy(
                np.memmap(self._path(layer), np.uint8, "c", shape=(self.words, self._row_bytes))
            )
            for layer in layers
        }
        tensors = {layer: raw.view(self._arithmetic.dtype) for layer, raw in mapped.items()}
        return Vectors(tensors, rows_of(self._lengths, order), self._arithmetic)


def _append(handle: BinaryIO, file: LayerFile, rows: np.ndarray) -> LayerFile:
    if not len(rows):
        return file
    handle.write(rows.data)
    return LayerFile(file.words + len(rows), zlib.crc32(rows.data, file.crc))


def _crc(path: Path, size: int | None = None) -> int | None:
    """Of the file's first `size` bytes; None where it is missing or shorter."""
    if not path.exists() or path.stat().st_size < (size or 0):
        return None
    crc, left = 0, path.stat().st_size if size is None else size
    with path.open("rb") as file:
        while left:
            chunk = file.read(min(left, 1 << 22))
            crc, left = zlib.crc32(chunk, crc), left - len(chunk)
    return crc
