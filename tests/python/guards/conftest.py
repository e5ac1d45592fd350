import itertools

import numpy as np
import pytest

POISON = -77


class Arena:
    """Arrays of int32 that lie side by side in one block of poisoned memory."""

    def __init__(self, ml, device, torch):
        self.ml, self.device, self.torch = ml, device, torch

    def put(self, values):
        values = np.ascontiguousarray(values)
        if self.torch is None:
            return values
        return self.torch.tensor(values, device=self.device)

    def carve(self, *lengths, margin=64):
        self.block = self.put(np.full(2 * margin + sum(lengths), POISON, np.int32))
        ends = np.cumsum([margin, *lengths])
        self.spans = list(itertools.pairwise(ends))
        return [self.block[start:end] for start, end in self.spans]

    def wait(self):
        self.ml.Device(self.device)._wait()

    def written(self):
        """The changed indices of each array. The margins must be as they were."""
        block = self.block if self.torch is None else self.block.cpu().numpy()
        assert (block[: self.spans[0][0]] == POISON).all()
        assert (block[self.spans[-1][1] :] == POISON).all()
        return [set(np.flatnonzero(block[a:b] != POISON)) for a, b in self.spans]


@pytest.fixture(params=["cpu", "cuda"])
def arena(request, ml):
    if request.param == "cpu":
        return Arena(ml, "cpu", None)
    return Arena(ml, request.getfixturevalue("gpu"), request.getfixturevalue("torch"))
