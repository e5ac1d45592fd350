"""Inputs of any size for metalloid.ops, and a float64 check of every result.

Both work in chunks on the inputs' own device, so that they fit beside arrays
that fill most of it.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from typing import Any

import metalloid as ml
import torch
from torch import Tensor

CHUNK = 1 << 25
EPS = 1e-5
ROW_RESULTS = ("logsumexp", "cross_entropy", "sum", "prod", "max", "min")
COLUMN_SUMS = {"rms_norm_vjp": 1, "layer_norm_vjp": 2}

#: The inputs of each operation, in order. softmax_vjp takes x for its y.
INPUTS = {
    "softmax": ("x",),
    "logsumexp": ("x",),
    "rms_norm": ("x", "weight"),
    "layer_norm": ("x", "weight", "bias"),
    "cross_entropy": ("x", "labels"),
    "column_sum": ("x",),
    "sum": ("x",),
    "prod": ("x",),
    "max": ("x",),
    "min": ("x",),
    "softmax_vjp": ("dy", "x"),
    "logsumexp_vjp": ("row_dy", "x"),
    "cross_entropy_vjp": ("row_dy", "x", "labels"),
    "rms_norm_vjp": ("dy", "x", "weight"),
    "layer_norm_vjp": ("dy", "x", "weight"),
}


def chunks(length: int, step: int) -> list[slice]:
    return [slice(i, min(i + step, length)) for i in range(0, length, step)]


class Problem:
    """Each input is made when first used, from a hash of its 64-bit index."""

    def __init__(self, rows: int, columns: int, dtype: torch.dtype, device: str):
        self.rows, self.columns, self.dtype, self.device = rows, columns, dtype, device

    def _hashed(
        self,
        size: int,
        salt: int,
        dtype: torch.dtype,
        value: Callable[[Tensor], Tensor],
    ) -> Tensor:
        result = torch.empty(size, dtype=dtype, device=self.device)
        for part in chunks(size, CHUNK // 2):
            bits = torch.arange(part.start, part.stop, device=self.device)
            bits.add_(salt << 40).mul_(0x2545F4914F6CDD1D)
            bits.bitwise_xor_(bits >> 29).mul_(0x369DEA0F31A53F85)
            result[part] = value(bits >> 32)
        return result

    def _uniform(self, size: int, salt: int, middle: float, radius: float) -> Tensor:
        return self._hashed(
            size, salt, self.dtype, lambda bits: bits * (radius / 2**31) + middle
        )

    @cached_property
    def x(self) -> Tensor:
        return self._uniform(self.rows * self.columns, 1, 0.25, 2.7).view(self.rows, -1)

    @cached_property
    def dy(self) -> Tensor:
        return self._uniform(self.rows * self.columns, 2, 0.1, 1).view(self.rows, -1)

    @cached_property
    def row_dy(self) -> Tensor:
        return self._uniform(self.rows, 3, 1, 0.5)

    @cached_property
    def weight(self) -> Tensor:
        return self._uniform(self.columns, 4, 1, 0.5)

    @cached_property
    def bias(self) -> Tensor:
        return self._uniform(self.columns, 5, 0, 1)

    @cached_property
    def labels(self) -> Tensor:
        dtype = torch.int64 if self.rows < 2**31 else torch.int32
        labels = self._hashed(self.rows, 6, dtype, lambda bits: bits % self.columns)
        labels[-1] = self.columns - 1
        return labels

    def inputs(self, name: str) -> list[Tensor]:
        return [getattr(self, key) for key in INPUTS[name]]

    def result_shapes(self, name: str) -> list[tuple[int, ...]]:
        if name == "column_sum":
            return [(self.columns,)]
        if name in ROW_RESULTS:
            return [(self.rows,)]
        sums: list[tuple[int, ...]] = [(self.columns,)] * COLUMN_SUMS.get(name, 0)
        return [(self.rows, self.columns), *sums]

    def run(self, name: str, **options: Any) -> Any:
        if name == "column_sum":
            return ml.ops.sum(self.x, 0, **options)
        if name in ("sum", "prod", "max", "min"):
            options["axis"] = -1
        return getattr(ml.ops, name)(*self.inputs(name), **options)


class Rows:
    """Some whole rows of a problem in float64, one chunk of columns at a time."""

    def __init__(self, problem: Problem, rows: slice):
        self.problem, self.rows = problem, rows
        self.parts = chunks(problem.columns, CHUNK)
        self._last: dict[str, tuple[int, Tensor]] = {}

    def _load(self, key: str, start: int, stop: int) -> Tensor:
        if key not in self._last or self._last[key][0] != start:
            values = getattr(self.problem, key)[self.rows, start:stop]
            self._last[key] = start, self.laid_out(values)
        return self._last[key][1]

    def laid_out(self, values: Tensor) -> Tensor:
        # PyTorch reduces narrow rows far faster when they are stored by column.
        is_narrow = self.problem.columns < 32
        return (values.t().contiguous().t() if is_narrow else values).double()

    def x(self, part: slice) -> Tensor:
        return self._load("x", part.start, part.stop)

    def dy(self, part: slice) -> Tensor:
        return self._load("dy", part.start, part.stop)

    def over(self, how: str, term: Callable[[slice], Tensor]) -> Tensor:
        each = [getattr(term(part), how)(1, keepdim=True) for part in self.parts]
        join = {"amax": torch.maximum, "amin": torch.minimum, "prod": torch.mul}
        return reduce(join.get(how, torch.add), each)

    def mean(self, term: Callable[[slice], Tensor]) -> Tensor:
        return self.over("sum", term) / self.problem.columns

    def logsumexp(self) -> Tensor:
        # The inputs are too small for exp() to overflow.
        return self.over("sum", lambda part: self.x(part).exp()).log()


#: Columns, then a (value, size that its error is measured against) for each result.
Expected = Iterator[tuple[slice, list[tuple[Tensor, Tensor | float]]]]


def _row_results(name: str, rows: Rows) -> Expected:
    size: Tensor | float = 0.0
    if name in ("logsumexp", "cross_entropy"):
        value, size = rows.logsumexp(), 1.0
        if name == "cross_entropy":
            labels = rows.problem.labels[rows.rows, None].long()
            value -= rows.problem.x[rows.rows].gather(1, labels)
    elif name == "prod":
        # Even in float64, parts of a long product reach both 0 and infinity.
        size = rows.over("sum", lambda part: rows.x(part).abs().log()).exp()
        value = size * rows.over("prod", lambda part: rows.x(part).sign())
        size = size * max(1, rows.problem.columns**0.5 / 64)
    else:
        value = rows.over({"max": "amax", "min": "amin"}.get(name, name), rows.x)
        if name == "sum":
            size = rows.over("sum", lambda part: rows.x(part).abs()) / 16
    yield slice(0, 1), [(value, size)]


def _shares(name: str, rows: Rows) -> Expected:
    problem, logsumexp = rows.problem, rows.logsumexp()
    for part in rows.parts:
        value = size = (rows.x(part) - logsumexp).exp()
        if name == "cross_entropy_vjp":
            columns = torch.arange(part.start, part.stop, device=problem.device)
            value = value - rows.laid_out(columns == problem.labels[rows.rows, None])
        if name != "softmax":
            value = value * problem.row_dy[rows.rows, None]
        yield part, [(value, size)]


def _softmax_gradients(rows: Rows) -> Expected:
    dot = rows.over("sum", lambda part: rows.x(part) * rows.dy(part))
    size = dot.abs() + rows.problem.columns**0.5
    for part in rows.parts:
        yield part, [(rows.x(part) * (rows.dy(part) - dot), size)]


def _norms(name: str, rows: Rows) -> Expected:
    problem, centres = rows.problem, name.startswith("layer")
    mean = rows.mean(rows.x) if centres else 0
    inverse = (rows.mean(lambda part: (rows.x(part) - mean).square()) + EPS).rsqrt()

    def normal(part: slice) -> Tensor:
        return (rows.x(part) - mean) * inverse

    def weighted(part: slice) -> Tensor:
        return rows.dy(part) * problem.weight[part]

    if not name.endswith("vjp"):
        for part in rows.parts:
            value = normal(part) * problem.weight[part]
            yield part, [(value + problem.bias[part] if centres else value, 1.0)]
        return
    slope = rows.mean(lambda part: weighted(part) * normal(part))
    offset = rows.mean(weighted) if centres else 0
    for part in rows.parts:
        dy, y = rows.dy(part), normal(part)
        dx = (weighted(part) - offset - y * slope) * inverse
        terms = [dy * y, dy][: COLUMN_SUMS[name]]
        yield part, [(dx, inverse), *((term, term.abs()) for term in terms)]


def _expected(name: str, rows: Rows) -> Expected:
    if name in ROW_RESULTS:
        return _row_results(name, rows)
    if name == "column_sum":
        return ((part, [(rows.x(part), rows.x(part).abs())]) for part in rows.parts)
    if name == "softmax_vjp":
        return _softmax_gradients(rows)
    return _norms(name, rows) if "norm" in name else _shares(name, rows)


def _error(actual: Tensor, value: Tensor, size: Tensor | float) -> Tensor:
    """As a share of one rounding to the result's type plus 1e-5 of the size."""
    info = torch.finfo(actual.dtype)
    smallest = info.tiny * (info.eps if actual.dtype == torch.float16 else 1)
    allowed = value.abs().mul_(info.eps / 2 + 2**-22).add_(1e-5 * size + smallest)
    error = (value - actual).abs_().div_(allowed)
    return error.masked_fill_(value.to(actual.dtype) == actual, 0).max()


def worst_errors(problem: Problem, name: str, **options: Any) -> list[float]:
    """Runs into poisoned outputs. Gives each one's worst error: 1 is the limit."""
    outputs = [
        torch.full(shape, torch.nan, dtype=problem.dtype, device=problem.device)
        for shape in problem.result_shapes(name)
    ]
    problem.run(name, out=outputs[0] if len(outputs) == 1 else outputs, **options)
    first_sum = 0 if name == "column_sum" else 1
    errors: list[list[Tensor]] = [[] for _ in outputs]
    totals: dict[tuple[int, int], Tensor] = {}
    for rows in chunks(problem.rows, max(CHUNK // problem.columns, 1)):
        for part, results in _expected(name, Rows(problem, rows)):
            for index, (value, size) in enumerate(results):
                if index < first_sum:
                    actual = outputs[0].view(problem.rows, -1)[rows, part]
                    errors[0].append(_error(actual, value, size))
                    continue
                key = index, part.start
                total = torch.stack([value.sum(0), torch.as_tensor(size).sum(0)])
                totals[key] = total + totals.get(key, 0)
                if rows.stop == problem.rows:
                    value, size = totals.pop(key)
                    # One small term is only as exact as the row's mean.
                    size = size.clamp(min=0.1)
                    errors[index].append(_error(outputs[index][part], value, size))
    return [torch.stack(each).max().item() for each in errors]
