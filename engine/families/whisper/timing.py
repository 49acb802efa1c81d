"""When each token was said, from where the decoder looked in the audio as it chose it."""

from functools import reduce

import numpy as np

from engine.audio.spectrum import product
from engine.compute.host import Host
from engine.compute.tensor import Array

SMOOTHING_ROWS = 7


def token_rows(queries: Array, keys: Array, host: Host) -> list[int]:
    """Find the row of audio at which each token begins, from `[N, H, D]` and `[S, H, D]`."""
    if host.native:
        return host.native.first_rows(host.native.attention_map(queries, keys))
    return first_rows(attention_map(queries, keys))


def attention_map(queries: Array, keys: Array) -> Array:
    """Score each token against each row of audio, `[N, S]`, from the alignment heads' queries and keys."""
    total = np.zeros((len(queries), len(keys)), np.float32)
    for head in range(keys.shape[1]):
        scores = product(queries[:, head] * keys.shape[2] ** -0.5, keys[:, head].T)
        shares = np.exp(scores - scores.max(1, keepdims=True))
        shares /= shares.sum(1, keepdims=True)
        shares -= shares.mean(0)
        total += shares / (np.sqrt((shares * shares).mean(0)) + 1e-12)
    padded = np.pad(total, [(0, 0), (SMOOTHING_ROWS // 2,) * 2], mode="edge")
    return np.nan_to_num(_median([padded[:, at : at + len(keys)] for at in range(SMOOTHING_ROWS)]))


def _median(arrays: list[Array]) -> Array:
    """Of an odd number, at each place, by setting aside the largest in turn. Sorting short rows is slow."""
    for _ in range(len(arrays) // 2):
        largest, rest = arrays[0], []
        for each in arrays[1:]:
            rest.append(np.minimum(largest, each))
            largest = np.maximum(largest, each)
        arrays = rest
    return reduce(np.maximum, arrays)


def first_rows(affinity: Array) -> list[int]:
    """Find the row at which each token begins, by dynamic time warping."""
    sums = np.cumsum(affinity, axis=1, dtype=np.float64)
    # For each token and row: the worth of entering it there, and of being in it there. None precedes row 0.
    entries, bests = affinity - sums, np.full((len(sums), 1 + sums.shape[1]), -np.inf)
    bests[0, 1:] = sums[0]
    for entry, running, before, best in zip(entries[1:], sums[1:], bests, bests[1:], strict=False):
        entry += np.maximum(before[1:], before[:-1])  # From that row, or from the one before.
        np.add(running, np.maximum.accumulate(entry), best[1:])
    firsts, last = [], affinity.shape[1] - 1
    for entry, before in zip(entries[:0:-1], bests[-2::-1], strict=False):
        firsts.append(first := int(entry[: last + 1].argmax()))
        last = first - 1 if first > 0 and before[first] >= before[first + 1] else first
    return [0, *reversed(firsts)]
