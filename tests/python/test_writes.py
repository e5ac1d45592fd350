"""What a kernel writes comes from its code, and not from `const`."""

import numpy as np
import pytest

HEAD = """
using namespace metal;
constant auto relaxed = memory_order_relaxed;
using Out = device float*;
using In = device const float*;
template <class T> T as(In p) { return (T)p; }
struct Stream { In from; float tile[4]; Out to; };
struct Pair { In from; Out to; };
[[gnu::noinline]] void put(In p) { *(Out)p = 7; }
[[gnu::noinline]] float get(In p) { return *p; }
[[gnu::noinline]] In same(In p) { return p; }
[[gnu::noinline]] void move(thread Stream& s) { *s.to = *s.from + 7; }
[[gnu::noinline]] void aim(thread Out& at, In p) { at = (Out)p; }
void down(In p, int n) { if (n > 0) { down(p, n - 1); down(p, n - 1); } else put(p); }
float sum(In p, int n) { return n > 0 ? sum(p, n - 1) * sum(p, n - 1) : *p; }
"""

# Each leaves 7 in x[0]. `zero` is 0.
WRITES = {
    "alias": "*(Out)x = 7;",
    "template": "*as<Out>(x) = 7;",
    "reference": "const_cast<device float&>(*x) = 7;",
    "integer": "*(Out)(ulong(x) + zero) = 7;",
    "rounded_down": "*(Out)(ulong(x) - (ulong(x) & 3)) = 7;",
    "halves": "uint2 w = as_type<uint2>(ulong(x)); *(Out)as_type<ulong>(w + zero) = 7;",
    "shuffled": "*(Out)as_type<ulong>(simd_max(as_type<uint2>(ulong(x)))) = 7;",
    "bit_by_bit": """ulong a = 0;
        for (int b = 0; b < 64; ++b) if (ulong(x) >> b & 1) a |= 1ul << b;
        *(Out)a = 7;""",
    "union": "union { In p; ulong n; } u; u.p = x; *(Out)u.n = 7;",
    "array": "In all[] = {x, y}; *(Out)all[zero] = 7;",
    "array_of_integers": "ulong all[] = {ulong(x), ulong(y)}; *(Out)all[zero] = 7;",
    "punned_array": "In all[] = {x, y}; *(Out)((thread ulong*)all)[zero] = 7;",
    "copied_structs": """Pair a[2] = {{x, y}, {y, y}}, b[2];
        b[zero] = a[zero]; *(Out)b[zero / 2].from = 7;""",
    "threadgroup": """threadgroup ulong at[2]; at[zero] = ulong(x);
        threadgroup_barrier(mem_flags::mem_threadgroup); *(Out)at[0] = 7;""",
    "call": "put(x);",
    "returned": "*(Out)same(x) = 7;",
    "out_parameter": "Out p; aim(p, x); *p = 7;",
    "recursion": "down(x, zero + 1);",
    "atomic": "atomic_store_explicit((device atomic_float*)x, 7, relaxed);",
    "atomic_add": "atomic_fetch_add_explicit((device atomic_float*)x, 7, relaxed);",
    "struct_copy": "struct S { float v[9]; } s = {{7}}; *(device S*)x = s;",
    "matrix": "simdgroup_store(make_filled_simdgroup_matrix<float, 8>(7), (Out)x);",
}

# Each leaves 7 in y[0], and only reads x.
READS = {
    "cast": "*y = *(Out)x + 7;",
    "call": "*y = get(x) + 7;",
    "recursion": "*y = sum(x, zero + 1) + 7;",
    "two_arrays": "In a[] = {x, x + 1}; Out b[] = {y, y + 1}; *b[zero] = *a[zero] + 7;",
    "struct_with_array": """Stream s = {x, {}, y}; s.tile[zero] = *s.from;
        *s.to = s.tile[zero / 2] + 7;""",
    "struct_with_sums": """Stream s = {x, {}, y}; thread float* at = s.tile;
        at[zero] += *s.from + 7; *s.to = at[zero / 2];""",
    "struct_with_counts": """struct { In from; int n[4]; Out to; } s = {x, {}, y};
        s.n[zero] += *s.from + 7; *s.to = s.n[zero / 2];""",
    "struct_in_call": "Stream s = {x, {}, y}; move(s);",
    "array_of_structs": """Pair a[2] = {{x, y}, {x, y}}; Pair p = a[zero];
        *p.to = *p.from + 7;""",
    "distance": "In p = x + zero; *(Out)(ulong(y) + (ulong(p) - ulong(x))) = 7;",
    "index": "y[(ulong(x) & 3) + uint(*x)] = 7;",
    "atomic": "*y = atomic_load_explicit((device atomic_float*)x, relaxed) + 7;",
    "matrix": """simdgroup_float8x8 m; simdgroup_load(m, x); simdgroup_store(m, y);
        simdgroup_barrier(mem_flags::mem_device); *y = 7;""",
    "switched_off": "if (sizeof(*x) == 3) *(Out)x = 1; *y = 7;",
}


def kernel_of(ml, body, device="cpu", x="device const float*"):
    head = f"kernel void k(device float* y, {x} x, constant int& zero)"
    return ml.compile(f"{HEAD}{head} {{ {body} }}", device)["k"]


def grid_for(body):
    threads = 32 if "simdgroup_" in body else 1
    return {"threads": threads, "group_size": threads}


def zeros(is_writable=True):
    array = np.zeros(64, np.float32)
    array.flags.writeable = is_writable
    return array


@pytest.mark.parametrize("body", WRITES.values(), ids=WRITES)
def test_a_write_through_const_is_seen(ml, device, body):
    kernel, grid = kernel_of(ml, body, device), grid_for(body)
    frozen, x = zeros(False), zeros()
    with pytest.raises(ml.ArgumentError, match="read-only array, but the kernel casts"):
        kernel(zeros(), frozen, 0, **grid)
    kernel.bench(zeros(), x, 0, seconds=0, **grid)
    assert not frozen.any() and not x.any()
    kernel(zeros(), x, 0, **grid)
    assert x[0] == 7


@pytest.mark.parametrize("body", READS.values(), ids=READS)
def test_a_read_is_not_taken_for_a_write(ml, body):
    y, grid = zeros(), grid_for(body)
    kernel = kernel_of(ml, body, x="device float*")
    kernel(y, zeros(False), 0, **grid)
    assert y[0] == 7
    kernel.bench(y, zeros(False), 0, seconds=0, **grid)


# Each gives `p` the address that it had, by a detour.
DETOURS = [
    "p = same(p);",
    "Out q; aim(q, p); p = q;",
    "p = (In)(ulong(p) + zero);",
    "p = (In)as_type<ulong>(as_type<ushort4>(ulong(p)) ^ ushort(zero));",
    "In all[] = {p, y}; p = all[zero];",
    "ulong all[3] = {}; all[zero + 1] = ulong(p); p = (In)all[zero / 2 + 1];",
    "Pair a[2] = {{p, y}, {y, y}}; Pair b = a[zero]; p = b.from;",
    """Stream s = {p, {}, y}; s.tile[zero] = 1; Stream t = s;
        p = t.from + int(t.tile[zero / 2 + 1]);""",
    "p = zero == 0 ? p : y;",
    "In q = y; for (int i = zero; i < 3; ++i) { In t = p; p = q; q = t; } p = q;",
    """In q; for (int i = zero; i < 8; ++i)
        ((thread char*)&q)[i] = ((thread char*)&p)[i];
        p = q;""",
    "device ulong* at = (device ulong*)y; at[1] = ulong(p); p = (In)at[zero + 1];",
]


@pytest.mark.parametrize("seed", range(12))
def test_a_write_is_seen_after_any_detours(ml, seed):
    steps = np.random.default_rng(seed).choice(DETOURS, 4)
    body = "In p = x;" + "".join(f"{{ {step} }}" for step in steps) + "*(Out)p = 7;"
    with pytest.raises(ml.ArgumentError, match="read-only"):
        kernel_of(ml, body)(zeros(), zeros(False), 0, threads=1)


def test_tuning_starts_each_run_from_the_callers_values(ml):
    source = """kernel void k(device float* y, device const float* x,
        uint i [[thread_position_in_grid]]) { y[i] = ++((device float*)x)[i]; }"""
    x = zeros()
    result = ml.compile(source)["k"].tune(zeros(), x, threads=64)
    assert not x.any()
    assert "differ" not in str(result)


def test_a_host_value_that_is_written_is_refused(ml):
    kernel = kernel_of(ml, WRITES["alias"])
    for value in (1.0, [1.0, 2.0], bytes(8)):
        with pytest.raises(ml.ArgumentError, match="is a host value"):
            kernel(zeros(), value, 0, threads=1)


def test_check_reports_a_write_to_a_read_only_array(ml):
    frozen = zeros(False)
    assert not kernel_of(ml, WRITES["alias"]).check(zeros(), frozen, 0, threads=1)
    assert not frozen.any()


@pytest.mark.parametrize(
    "address",
    [
        "as_type<ulong>(uint2(words[0], words[1]))",
        "words[0] | ulong(words[1]) << 32",
        "*(constant ulong*)words",
    ],
)
def test_an_address_is_seen_however_it_is_built(ml, address):
    source = f"""template <class P> void put(ulong at) {{ *(P)at += 1; }}
        kernel void k(constant uint* words) {{ put<device float*>({address}); }}"""
    x = zeros()
    words = np.array([x.ctypes.data], np.uint64).view(np.uint32)
    kernel = ml.compile(source)["k"]
    with pytest.raises(ml.ArgumentError, match="holds addresses"):
        kernel.bench(words, threads=1)
    kernel(words, threads=1)
    assert x[0] == 1
