"""The 8-bit copy of an embedding model, run by ONNX Runtime. It needs neither torch nor transformers."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from .published_model import Prompts

_BATCH_TOKENS = 256
"""Small enough for a batch's activations to stay in the cache of one core."""


class QuantisedModel:
    def __init__(self, network: Path | bytes, digest: str = "") -> None:
        # Read as the library starts. Otherwise it reports its use to its makers.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # A core to a batch is faster than all cores on each, and no idle thread spins.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
        about = self._session.get_modelmeta().custom_metadata_map
        self._tokenizer = Tokenizer.from_str(about["tokenizer"])
        self.prompts = Prompts(about["query"], about["document"])
        self.digest = digest

    def encode(self, texts: Sequence[str], prompt: str) -> tuple[np.ndarray, np.ndarray]:
        """One vector a text, and for each whether the model read only its start."""
        encodings = self._tokenizer.encode_batch([prompt + text for text in texts])
        # Only texts of the same number of tokens share a batch, so nothing is padded.
        by_length: dict[int, list[int]] = {}
        for number, encoding in enumerate(encodings):
            by_length.setdefault(len(encoding), []).append(number)
        batches = [
            batch
            for length, numbers in by_length.items()
            for batch in np.array_split(
                numbers, min(len(numbers), len(numbers) * length // _BATCH_TOKENS + 1)
            )
        ]

        def run(batch: np.ndarray) -> np.ndarray:
            tokens = np.array([encodings[number].ids for number in batch], np.int64)
            vectors: np.ndarray = self._session.run(None, {"tokens": tokens})[0]
            return vectors

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            vectors = np.concatenate(list(pool.map(run, batches)))
        clipped = np.array([bool(encoding.overflowing) for encoding in encodings])
        return vectors[np.argsort(np.concatenate(batches))], clipped
