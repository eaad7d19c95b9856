"""Which of the nearest decisions leads. The others stay in order of similarity.

The nearest decision is sometimes a near miss that only shares the query's words. So a small model (kernel
ridge regression) is fitted to the query's neighbours alone, to learn what tells their answers apart. The
nearest neighbour with the answer that it favours moves to first place, if all of these hold:

1. The nearest is not a near-exact match.
2. There are enough neighbours, and their answers can be foretold from one another better than by chance.
3. The one that moves is nearly as close as the nearest.

So no decision falls by more than one place, whatever its answer. The neighbours have passed the filters, and
nothing else is learnt from, so a later or excluded answer has no say.
"""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from .embedder import unit

NEIGHBOURS = 48
NEAR_EXACT = 0.97

_FEWEST_NEIGHBOURS = 24
_LEAST_KAPPA = 0.3
_MOST_GAP = 0.1
_MOST_DISTANCE_RATIO = 2
_SPELLING_SHARE = 0.2
_BANDWIDTH = 2
_RIDGE = 0.1
_SPELLING_BITS = 11
_CHARACTERS_SPELT = 600
_NOT_A_WORD = re.compile(r"[\W_]+")


def leader(
    texts: Sequence[str], vectors: np.ndarray, similarities: np.ndarray, answers: Sequence[Hashable]
) -> int:
    """The place of the neighbour that leads.

    `similarities` and `answers` are the neighbours', nearest first. `texts` and `vectors` are the query's
    followed by theirs.
    """
    if len(answers) < _FEWEST_NEIGHBOURS or similarities[0] >= NEAR_EXACT:
        return 0
    first_place: dict[Hashable, int] = {}
    codes = np.array([first_place.setdefault(answer, place) for place, answer in enumerate(answers)])
    reach = min(_MOST_GAP, (_MOST_DISTANCE_RATIO - 1) * (1 - similarities[0]))
    within_reach = similarities >= similarities[0] - reach
    if not codes[within_reach].any():
        return 0

    kernel = _kernel(texts, vectors)
    inverse = np.linalg.inv(kernel[1:, 1:] + _RIDGE * np.eye(len(codes)))
    given = np.eye(len(codes))[codes]
    weights = inverse @ given
    favoured = int((kernel[0, 1:] @ weights).argmax())
    foretold = (given - weights / inverse.diagonal()[:, None]).argmax(axis=1)
    return favoured if within_reach[favoured] and _kappa(codes, foretold) >= _LEAST_KAPPA else 0


def _kernel(texts: Sequence[str], vectors: np.ndarray) -> np.ndarray:
    """Scaled by the neighbours' own spread, so that it fits any model, and texts that share a template."""
    spellings = _spellings(texts)
    alike = (1 - _SPELLING_SHARE) * (vectors @ vectors.T) + _SPELLING_SHARE * (spellings @ spellings.T)
    distances = np.maximum(1 - alike.astype(np.float64), 0)
    kernel: np.ndarray = np.exp(-distances / (_BANDWIDTH * max(distances[1:, 1:].mean(), 1e-3)))
    return kernel


def _spellings(texts: Sequence[str]) -> np.ndarray:
    """Each text's runs of four bytes, hashed into a unit vector."""
    spelt = [f" {_NOT_A_WORD.sub(' ', text[:_CHARACTERS_SPELT].lower()).strip()} ".encode() for text in texts]
    owner = np.repeat(np.arange(len(spelt)), [len(text) for text in spelt])
    data = np.frombuffer(b"".join(spelt), np.uint8).astype(np.uint32)
    runs = data[:-3] << 24 | data[1:-2] << 16 | data[2:-1] << 8 | data[3:]
    hashes = runs * np.uint32(2654435761) >> (32 - _SPELLING_BITS)
    whole = owner[:-3] == owner[3:]
    spellings = np.zeros((len(texts), 1 << _SPELLING_BITS), np.float32)
    spellings[owner[:-3][whole], hashes[whole]] = 1
    return unit(spellings)


def _kappa(given: np.ndarray, foretold: np.ndarray) -> float:
    """Cohen's kappa: 1 if every answer was foretold, 0 if no more were than by chance."""
    chance = float((given[:, None] == foretold).mean())
    return (float((given == foretold).mean()) - chance) / max(1 - chance, 1e-9)
