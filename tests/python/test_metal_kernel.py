import pickle
import warnings

import ml_dtypes
import numpy as np
import pytest

TWICE = "uint i = thread_position_in_grid.x; y[i] = 2 * x[i];"


def run(kernel, x, *more, shape=None, dtype=None, **keywords):
    shape = tuple(x.shape) if shape is None else shape
    defaults = {"grid": (int(np.prod(shape)), 1, 1), "threadgroup": (32, 1, 1)}
    (y,) = kernel(
        inputs=[x, *more],
        output_shapes=[shape],
        output_dtypes=[x.dtype if dtype is None else dtype],
        **defaults | keywords,
    )
    return y


@pytest.fixture
def twice(ml):
    return ml.metal_kernel("twice", ["x"], ["y"], TWICE)


def test_results_are_of_the_kind_that_went_in(twice, arrays, random):
    x = random(7, 11)
    for view, expected in ((arrays.put(x), x), (arrays.put(x).T, x.T)):
        y = run(twice, view)
        assert type(y) is type(view)
        assert (arrays.get(y) == 2 * expected).all()
    assert tuple(run(twice, arrays.put(x[:0])).shape) == (0, 11)
    y = run(twice, arrays.put(x), grid=(70, 1, 1), threadgroup="auto", init_value=-1)
    assert arrays.get(y).ravel().tolist() == [*2 * x.ravel()[:70], *[-1] * 7]


def test_any_numpy_layout_gives_the_right_result(twice, random):
    x = random(16)
    unaligned = np.frombuffer(b"." + x.tobytes(), "f", offset=1)
    views = [x[::-1], x[::2], np.broadcast_to(x, (2, 16)), x.astype(">f4"), unaligned]
    for view in [*views, x.astype(float)]:
        assert (run(twice, view, dtype=np.float32) == 2 * view).all()


def test_views_keep_their_strides_when_asked(ml, helpers, arrays, random):
    body = """uint i = thread_position_in_grid.x;
        y[i] = x[elem_to_loc(i, x_shape, x_strides, x_ndim)] + x_strides[0];"""
    k = ml.metal_kernel("strided", ["x"], ["y"], body, ensure_row_contiguous=False)
    x = random(6, 5)
    assert (arrays.get(run(k, arrays.put(x)[::2].T)) == x[::2].T + 1).all()
    assert (run(k, x[::-1]) == x[::-1] - 5).all()


def test_scalars_templates_and_the_header(ml, arrays):
    k = ml.metal_kernel(
        "scalars",
        ["x", "flag", "small", "large", "real", "z", "boxed"],
        ["y"],
        """constant float* first = x;
        float all[] = {first[1], float(flag), float(small + N), float(large >> 40),
                       real, (z * z).imag, float(boxed), float(sizeof(T)), plus(B)};
        for (float value : all) *y++ = value;""",
        header="inline float plus(bool b) { return b ? 1 : -1; }",
    )
    x = arrays.put(np.array([1, 2], "f"))
    template = [("T", np.float16), ("N", -3), ("B", False)]
    values = True, 10, 2**41, 0.5, 1 + 3j, np.int16(6)
    y = run(k, x, *values, shape=(9,), grid=(1, 1, 1), template=template)
    assert arrays.get(y).tolist() == [2, 1, 7, 2, 0.5, 6, 6, 2, -1]


def test_complex_numbers_work_in_every_address_space(ml, helpers, random):
    body = """uint i = thread_position_in_grid.x;
        threadgroup complex64_t shared[32];
        shared[i] = x[i];
        shared[i] = shared[i] * few[0];
        y[i] = shared[i];
        y[i] += complex64_t(float(x[i]) + float(shared[i]) + float(few[1]));"""
    x, few = ((random(n) + 1j * random(n)).astype(np.complex64) for n in (32, 2))
    y = run(ml.metal_kernel("spaces", ["x", "few"], ["y"], body), x, few)
    expected = x * few[0] + (x + x * few[0] + few[1]).real
    np.testing.assert_allclose(y, expected, rtol=1e-5, atol=1e-6)


def test_helpers_against_numpy(ml, helpers, random):
    body = """uint i = thread_position_in_grid.x;
        bfloat16_t b = bfloat16_t(x[i]);
        static_assert(is_same_v<decltype(fast::exp(b) + max(b, b)), bfloat16_t>);
        complex64_t z = complex64_t(x[i], 2) * complex64_t(3) - 1.0f;
        z = z / complex64_t(1, -1);
        z += complex64_t(0, 1);
        LoopedElemToLoc<2> walk(x_ndim);
        walk.next(i, x_shape, x_strides);
        float all[] = {log1p(x[i]), log1p(x[i] * 1e-6f), z.real, z.imag,
            log1p(z).real, log1p(z).imag, hypot(x[i] * 1e30f, 1e30f),
            float(simd_shuffle(int64_t(i) << 40, i ^ 1) >> 40),
            float(simd_shuffle(i == 3, 3)), float(simd_shuffle_xor(b, 1)),
            simd_shuffle(z, 0).real, float(simd_max(b)), float(sqrt(abs(b))),
            float(ceildiv(i, 5)), Limits<float>::min, float(Limits<half>::finite_max),
            float(Limits<int8_t>::min), float(Limits<bfloat16_t>::max),
            float(Limits<bool>::max), Limits<complex64_t>::max.imag,
            float(walk.location()), float(z > z - 1)};
        for (int j = 0; j < 22; ++j) y[j * 32 + i] = all[j];"""
    x = np.tanh(random(4, 8) / 2)
    k = ml.metal_kernel("helpers", ["x"], ["y"], body)
    y = run(k, x, shape=(22, 32), grid=(32, 1, 1))
    x, i = x.ravel().astype(float), np.arange(32)
    b = x.astype(ml_dtypes.bfloat16)
    z = ((x + 2j) * 3 - 1) / (1 - 1j) + 1j
    expected = [np.log1p(x), np.log1p(x * 1e-6), z.real, z.imag, np.log1p(z).real]
    expected += [np.log1p(z).imag, np.hypot(x * 1e30, 1e30), i ^ 1, 1, b[i ^ 1]]
    expected += [z[0].real, b.max(), np.sqrt(abs(b)), -(-i // 5), -np.inf, 65504]
    expected += [-128, np.inf, 1, np.inf, i, 1]
    for row, (got, wanted) in enumerate(zip(y, expected, strict=True)):
        wanted = np.asarray(wanted, float)
        np.testing.assert_allclose(got, wanted, rtol=3e-6, err_msg=f"row {row}")


def test_atomic_outputs_count_exactly_the_threads_asked_for(ml, arrays):
    body = """atomic_fetch_add_explicit(y, 1, memory_order_relaxed);
        atomic_fetch_max_explicit(y + 1, dispatch_threads_per_threadgroup.y,
                                  memory_order_relaxed);"""
    k = ml.metal_kernel("count", ["x"], ["y"], body, atomic_outputs=True)
    x = arrays.put(np.zeros(2, "i"))
    y = run(k, x, grid=(33, 3, 2), threadgroup=(8, 16, 1), init_value=0)
    assert arrays.get(y).tolist() == [198, 3]
    with pytest.raises(ValueError, match="2,048") as caught:
        run(k, x, grid=(1, 1, 1), threadgroup=(2048, 1, 1))
    assert isinstance(caught.value, ml.LaunchError) and caught.value.limit == 1024


def test_the_keywords_of_the_fork(ml, arrays):
    body = "uint i = thread_position_in_grid.x; state[i] += 1 + threads_per_grid.y;"
    k = ml.metal_kernel("step", ["state"], ["y"], body, input_rw_status=[True])
    state = arrays.put(np.zeros(2048, "f"))
    keywords = {"shape": (1,), "use_optimal_threadgroups": True}
    run(k, state, grid=(7, 11, 13), threadgroup=(99, 99, 99), **keywords)
    written = np.count_nonzero(arrays.get(state) == 2)
    assert 1001 < written <= 1024 and not arrays.get(state)[written:].any()
    with pytest.raises(ml.ArgumentError, match="'state' is written in place"):
        run(k, state[::2], **keywords)
    assert "input_rw_status" in ml.metal_kernel.__doc__
    assert "compile_options" in ml.metal_kernel.__doc__


def test_kernels_of_one_name_keep_their_own_text(ml, capsys):
    x = np.arange(8, dtype="f")
    body = "#ifdef __FAST_MATH__\ny[0] = 1;\n#else\ny[0] = 2;\n#endif"
    results = [
        run(ml.metal_kernel("twice", ["x"], ["y"], text, compile_options=options), x,
            grid=(1, 1, 1), verbose=True)[0]
        for text, options in [(TWICE, {}), (body, {"math_mode": "fast"}), (body, None)]
    ]  # fmt: skip
    assert results == [0, 1, 2]
    assert "const device float* x" in capsys.readouterr().out


def test_a_grid_smaller_than_its_group_runs_and_warns_once(ml):
    body = "y[threadgroup_position_in_grid.x] = simd_sum(x[0]);"
    k = ml.metal_kernel("small_grid", ["x"], ["y"], body)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        for count in (24, 5):
            y = run(k, np.ones(1, "f"), grid=(count, 1, 1), threadgroup=(256, 1, 1))
            assert y[0] == count
    assert [each.category for each in seen] == [ml.KernelWarning]


def test_errors_count_lines_in_the_users_text(ml):
    x = np.ones(1, "f")
    with pytest.raises(RuntimeError, match=r"(?s)source:3\b.*missing") as caught:
        run(ml.metal_kernel("bad", ["x"], ["y"], "\n\ny[0] = missing;"), x)
    assert isinstance(caught.value, ml.CompileError)
    header = "\nfloat f() { return missing; }"
    with pytest.raises(ml.CompileError, match=r"header:2\b"):
        run(ml.metal_kernel("bad", ["x"], ["y"], "y[0] = f();", header), x)


def test_bad_arguments_are_also_value_errors(ml, twice):
    good = {"name": "k", "input_names": ["x"], "output_names": ["y"], "source": ""}
    for name, value in [
        ("output_names", []),
        ("input_names", ["x) {"]),
        ("input_names", "x"),
        ("source", None),
        ("input_rw_status", [True, False]),
        ("compile_options", {"math_mode": "quick"}),
        ("compile_options", {"mode": "fast"}),
    ]:
        with pytest.raises(ml.ArgumentError, match=name):
            ml.metal_kernel(**good | {name: value})
    x = np.ones(8, "f")
    good = {"inputs": [x], "output_shapes": [(8,)], "output_dtypes": ["float32"]}
    good |= {"grid": (8, 1, 1), "threadgroup": (8, 1, 1)}
    for name, value, words in [
        ("inputs", [], "inputs"),
        ("inputs", ["text"], "'x'"),
        ("inputs", [2**63], "'x'"),
        ("output_shapes", [(-1,)], "output_shapes"),
        ("output_shapes", [(8,), (8,)], "output_shapes"),
        ("output_dtypes", [np.float64], "'y' is float64"),
        ("output_dtypes", [None], "output_dtypes"),
        ("template", [("N", 1.5)], "'N'"),
        ("template", [("N", 2**31)], "'N'"),
        ("template", [("a b", 1)], "template"),
        ("grid", (-1, 1, 1), "grid"),
        ("threadgroup", None, "threadgroup"),
        ("threadgroup", (0, 1, 1), "no threads"),
        ("init_value", "0", "init_value"),
    ]:
        with pytest.raises(ValueError, match=words) as caught:
            twice(**good | {name: value})
        assert isinstance(caught.value, ml.Error)


def test_inside_mlx_transforms(ml, mx):
    kernel = ml.metal_kernel("twice", ["x"], ["y"], TWICE)
    x = mx.arange(8.0)

    def bare(x):
        return run(kernel, x + 1)

    assert mx.compile(bare)(x).tolist() == (2 * x + 2).tolist()
    with pytest.raises(ValueError, match="no gradient"):
        mx.grad(lambda x: (bare(x) * x).sum())(x)
    with pytest.raises(ValueError, match="no gradient"):
        mx.jvp(bare, [x], [x])
    with pytest.raises(ml.ArgumentError, match="vmap"):
        mx.vmap(bare)(mx.ones((2, 8)))
    constant = mx.grad(lambda x: (bare(mx.stop_gradient(x)) * x).sum())(x)
    assert constant.tolist() == bare(x).tolist()

    wrapped = mx.custom_function(bare)
    wrapped.vjp(lambda _, cotangent, __: run(kernel, cotangent))
    gradient = mx.grad(lambda w: (wrapped(w) * x).sum())(x)
    assert gradient.tolist() == (2 * x).tolist()


def test_numpy_inputs_with_mlx_dtypes_give_mlx_arrays(twice, mx):
    y = run(twice, np.arange(8, dtype="f"), dtype=mx.float32)
    assert isinstance(y, mx.array) and y.tolist() == list(range(0, 16, 2))


def test_a_torch_gradient_raises(twice, torch):
    x = torch.arange(8.0, requires_grad=True)
    y = run(twice, x)
    assert y.tolist() == list(range(0, 16, 2))
    with pytest.raises(RuntimeError, match="no gradient"):
        (y * x).sum().backward()


def test_a_new_kernel_reads_an_included_file_again(ml, tmp_path):
    (tmp_path / "outer.h").write_text('#include "inner.h"\n')
    include = f'# include "{tmp_path}/outer.h"\n'
    x = np.zeros(1, "f")
    for value in (1, 2):
        (tmp_path / "inner.h").write_text(f"#define VALUE {value}\n")
        for header, opening in ((include, ""), ("", include)):
            k = ml.metal_kernel("file", ["x"], ["y"], f"{opening}y[0] = VALUE;", header)
            assert run(k, x)[0] == value


def test_a_kernel_that_has_run_can_be_pickled(twice):
    x = np.arange(8, dtype="f")
    assert (run(twice, x) == run(pickle.loads(pickle.dumps(twice)), x)).all()


def test_an_object_may_stand_for_an_mlx_array(twice, mx):
    wrapper = type("Wrapper", (), {"__mlx_array__": lambda _: mx.arange(8.0)})()
    y = run(twice, wrapper, shape=(8,), dtype=mx.float32)
    assert y.tolist() == list(range(0, 16, 2))


def test_a_repeated_call_notices_every_difference(ml, arrays, random):
    body = """uint i = thread_position_in_grid.x;
        y[i] = a * x[i] + x_shape[0] + sizeof(a) + 10 * sizeof(N) + N;"""
    k = ml.metal_kernel("again", ["x", "a"], ["y"], body)
    square = random(4, 4)
    views = [lambda x: x, lambda x: x.T, lambda x: x.reshape(2, 8), lambda x: x[1:]]
    calls = [(view, 2.0, 1, 12, 0) for view in views]
    calls += [(views[0], a, 1, 12, 0) for a in (3.0, 3, True, 2**33, 1e300)]
    calls += [(views[0], 2.0, *rest) for rest in [(True, 12, 0), (1, 9, 0), (1, 9, 5)]]
    for view, a, n, count, fill in calls * 2:
        x = view(square)
        options = {"template": [("N", n)], "grid": (count, 1, 1), "init_value": fill}
        y = arrays.get(run(k, view(arrays.put(square)), a, **options)).ravel()
        a_bytes = 1 if a is True else 8 if a == 2**33 else 4
        factor = np.inf if a == 1e300 else a
        expected = factor * x.ravel() + len(x) + a_bytes + (11 if n is True else 41)
        expected[count:] = fill
        np.testing.assert_allclose(y, expected, rtol=1e-6)
    with pytest.raises(ml.ArgumentError, match="grid"):
        run(k, arrays.put(square), 2.0, **options | {"grid": (9.0, 1, 1)})
