"""A function keeps a double's precision, or refuses it."""

import numpy as np
import pytest

EXACT = {
    "sqrt(fabs(x))": lambda x, y: np.sqrt(abs(x)),
    "rsqrt(abs(x))": lambda x, y: 1 / np.sqrt(abs(x)),
    "floor(x)": lambda x, y: np.floor(x),
    "ceil(vec<double, 2>(y, x)).y": lambda x, y: np.ceil(x),
    "trunc(x)": lambda x, y: np.trunc(x),
    "rint(x)": lambda x, y: np.rint(x),
    "round(x)": lambda x, y: np.trunc(x + np.copysign(0.5, x)),
    "fmin3(x, y, 0.5)": lambda x, y: np.minimum(np.minimum(x, y), 0.5),
    "fmax3(x, y, 0)": lambda x, y: np.maximum(np.maximum(x, y), 0),
    "fdim(x, y)": lambda x, y: np.maximum(x - y, 0),
    "copysign(x, y)": np.copysign,
    "divide(x, y)": np.divide,
    "fma(x, 2, y)": lambda x, y: 2 * x + y,
    "mix(x, y, 0.5)": lambda x, y: x + (y - x) / 2,
    "saturate(y)": lambda x, y: y.clip(0, 1),
    "sign(x) + step(x, y)": lambda x, y: np.sign(x) + (y >= x),
    "isfinite(x) + 2 * isnormal(x) + 4 * signbit(x)": lambda x, y: 3 + 4 * (x < 0),
    "isinf(x) || isnan(x) || isunordered(x, y) || !isordered(x, y)": lambda x, y: 0 * y,
}


def kernel_of(ml, expressions, device="cpu"):
    return ml.compile(
        f"""using namespace metal;
        kernel void k(device double* out, device const double* xs,
                      device const double* ys, uint i [[thread_position_in_grid]]) {{
          const double x = xs[i], y = ys[i];
          out += {len(expressions)} * i;
          {" ".join(f"*out++ = {each};" for each in expressions)}
        }}""",
        device,
    )["k"]


def test_a_double_keeps_its_precision(ml, device):
    x, y = np.random.default_rng(0).normal(size=(2, 40))
    x *= 10.0 ** np.linspace(-3, 13, 40)
    x[:4] = 1e300, -1e-300, 2.5, -(2**40) - 0.5
    out = np.full((40, len(EXACT)), np.nan)
    kernel_of(ml, EXACT, device)(out, x, y, threads=40)
    for got, (name, reference) in zip(out.T, EXACT.items(), strict=True):
        np.testing.assert_allclose(got, reference(x, y), rtol=5e-16, err_msg=name)


@pytest.mark.parametrize(
    "expression",
    [
        "exp(x)",
        "fast::sin(x)",
        "pow(x, 2.0f)",
        "ldexp(x, 2)",
        "ilogb(x)",
        "log(vec<double, 3>(x)).x",
        "length(vec<double, 2>(x))",
    ],
)
def test_any_other_function_refuses_it(ml, expression):
    with pytest.raises(ml.CompileError, match="no form for double"):
        kernel_of(ml, [expression])
