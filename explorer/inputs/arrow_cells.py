"""Columns of Arrow as the values that a person would read in them."""

from contextlib import suppress
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer.model.columns import coded

_BYTES = (
    pa.types.is_binary,
    pa.types.is_large_binary,
    pa.types.is_fixed_size_binary,
    pa.types.is_binary_view,
)


def is_text(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string())


def is_readable(kind: Any) -> bool:
    """Whether `readable` leaves a column of this type as it is."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return not (
        isinstance(kind, pa.BaseExtensionType)
        or kind in (pa.float16(), pa.float32(), pa.string_view())
        or any(is_kind(kind) for is_kind in _BYTES)
    )


def readable(cells: Any) -> Any:
    """A UUID and bytes as text, and a short float as the number that was meant: 0.7, not 0.699999988."""
    if is_readable(cells.type):
        return cells
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return readable(cells.cast(kind.value_type))
    if isinstance(kind, pa.BaseExtensionType):
        stored = cells.cast(kind.storage_type)
        if kind.extension_name == "arrow.uuid":
            return pa.array([cell and str(UUID(bytes=cell)) for cell in stored.to_pylist()], pa.string())
        return stored.cast(pa.bool_()) if kind.extension_name == "arrow.bool8" else readable(stored)
    if kind == pa.float32():
        return cells.cast(pa.string()).cast(pa.float64())
    if kind == pa.float16():
        return pa.array(cells.to_numpy(zero_copy_only=False).astype(str).astype(float), from_pandas=True)
    with suppress(pa.ArrowException):
        return cells.cast(pa.string())
    return pa.array(
        [None if cell is None else _bytes_as_text(cell) for cell in cells.to_pylist()], pa.string()
    )


def _bytes_as_text(cell: bytes) -> str:
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return cell.hex()


def plain(cells: Any) -> list[Any]:
    if pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.timestamp("us", cells.type.tz), safe=False)
    try:
        return list(cells.to_pylist())
    except (OverflowError, ValueError):
        return list(cells.cast(pa.string()).to_pylist())


def as_dictionary(cells: Any) -> Any:
    chunks = pa.chunked_array([cells]) if isinstance(cells, pa.Array) else cells
    if chunks.type == pa.string() and chunks.nbytes < 2**30:
        # Far quicker, where nearly all cells differ.
        return pc.dictionary_encode(chunks.combine_chunks())
    return pc.dictionary_encode(chunks).unify_dictionaries().combine_chunks()


def encoded(cells: Any) -> tuple[np.ndarray, list[Any]]:
    """The code of each row, and the distinct values."""
    if pa.types.is_nested(cells.type) or pa.types.is_null(cells.type) or not len(cells):
        codes, values = coded(plain(cells))
        return codes, list(values)
    whole = as_dictionary(cells)
    values, indices = plain(whole.dictionary), whole.indices
    if indices.null_count:
        indices, values = indices.cast(pa.int32()).fill_null(len(values)), [*values, None]
    return indices.to_numpy(), values


def flags(truths: Any) -> np.ndarray:
    return np.asarray(truths.to_numpy(zero_copy_only=False), bool)


def highest_byte(texts: Any) -> int:
    """Below 65, a column of text has no letter. It takes far less time than any search."""
    chunks = texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
    buffers = (chunk.buffers()[2] for chunk in chunks)
    return max((int(np.frombuffer(data, np.uint8).max()) for data in buffers if data), default=0)
