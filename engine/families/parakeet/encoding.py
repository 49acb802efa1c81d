"""Running the encoder over batches of clips, padded to a few shapes."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.compute.backend import Backend, Result
from engine.compute.host import padded_stack
from engine.compute.state import Slot, StateList
from engine.compute.tensor import Array, Tensor
from engine.families.parakeet.config import SUBSAMPLING_FACTOR
from engine.families.parakeet.model import Parakeet, distance_embeddings
from engine.layers.attention import batch_rows, bucket
from engine.profile import Stage

FRAME_SECONDS = 0.08
# In frames. A CPU pays for all padding, and a GPU mostly for each new shape.
CPU_GRAIN, GPU_GRAIN = 12, 64
REACH_GRAIN = 128
GROUP_CLIPS = 16  # In one step.


class Encoder:
    def __init__(self, backend: Backend, model: Parakeet) -> None:
        self._backend, self._model = backend, model
        self._encode = backend.compile(self._encode_step, Stage.ENCODE)
        self._project_distances = backend.compile(self._project_distances_step, Stage.ENCODE)
        self._distance_keys: StateList[Slot] = StateList([])
        self._reach = 0  # The longest clip that the distance keys serve, in frames.

    def __call__(self, clips: Sequence[Array]) -> Iterator[Array]:
        """Queues the features of clips, each to become `[frames, predictor_width]`, whatever its batch."""
        groups = [self._queue(clips[at : at + GROUP_CLIPS]) for at in range(0, len(clips), GROUP_CLIPS)]
        return (
            frames[:length]
            for result, lengths in groups
            for frames, length in zip(result.get(), lengths, strict=False)
        )

    def _queue(self, clips: Sequence[Array]) -> tuple[Result, list[int]]:
        grain = GPU_GRAIN if self._backend.rows_are_cheap else CPU_GRAIN
        rows = batch_rows(len(clips))
        counts = np.array([len(clip) for clip in clips])
        lengths = -(-counts // SUBSAMPLING_FACTOR)
        frames = -(-int(lengths.max()) // grain) * grain
        with self._backend.profile.stage(Stage.FRONT_END):
            features = padded_stack([clips[row] for row in rows], SUBSAMPLING_FACTOR * frames)
            is_real = np.arange(0, SUBSAMPLING_FACTOR * frames, 2) < counts[rows, None]
            mask = np.broadcast_to(is_real[:, None, ::4], (len(rows), frames, frames))
        self._extend_reach(frames)
        return self._encode(features, is_real.astype(np.float32), mask, self._distance_keys), lengths.tolist()

    def _extend_reach(self, frames: int) -> None:
        """Keeps each layer's distance keys, which depend on no audio and would be 8% of the work."""
        if frames <= self._reach:
            return
        config, reach = self._model.config, bucket(frames, REACH_GRAIN)
        shape, dtype = (config.heads, 2 * reach, config.head_size), self._model.precision.activations
        self._distance_keys, self._reach = StateList([]), 0  # Freed first: those for 30 s take 75 MB.
        keys = StateList(self._backend.slot(shape, dtype) for _ in self._model.layers)
        embeddings = distance_embeddings(reach, config.width)
        for index, slot in enumerate(keys):  # One step for all would hold a second copy of every layer's.
            self._project_distances(index, embeddings, slot)
        self._distance_keys, self._reach = keys, reach

    def _project_distances_step(self, layer: int, embeddings: Tensor, keys: Slot) -> None:
        keys.write(self._model.layers[layer].self_attn.distance_keys(embeddings))

    def _encode_step(self, features: Tensor, is_real: Tensor, mask: Tensor, keys: list[Slot]) -> Tensor:
        return self._model.encode(features, is_real, mask, [slot.read() for slot in keys])
