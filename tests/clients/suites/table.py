"""The packages whose own tests run here, from their pinned source archives."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Suite:
    name: str
    version: str
    #: pytest's arguments for the whole suite, and for the part that CI runs.
    whole: list[str]
    sample: list[str]
    #: The sample must launch at least so many kernels.
    sample_launches: int
    #: Patterns of tests that may fail, each with its cause, which is not ours.
    failures: dict[str, str] = field(default_factory=dict)
    #: Its modules that test for macOS on Apple silicon, and are told yes.
    ask_for_a_mac: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)


_FUSED_SCIPY = "It expects SciPy to fuse products and sums, as a Mac's does"

SUITES = [
    Suite(
        "mps-pointops",
        "1.0.0",
        whole=["tests"],
        sample=["tests/test_pointnet2.py", "tests/test_ball_query_mps.py"],
        sample_launches=69,
        ask_for_a_mac=["mps_pointops._ball_query_mps"],
        # Without these, it skips the tests of its trees.
        environment={"PYTORCH_ENABLE_MPS_FALLBACK": "0", "PYTORCH_MPS_FAST_MATH": "0"},
    ),
    Suite(
        "natten-mps",
        "0.3.3",
        # Its other tests never touch mps, and take many minutes in pure Python.
        whole=[
            *(f"tests/test_{name}.py" for name in ("backends", "support_matrix")),
            *(f"tests/test_{name}.py" for name in ("metal_backend", "fused_simd")),
            *(
                f"tests/test_extras_backward.py::test_{name}_metal_vs_pure_grad"
                for name in ("1d_qkrpb", "1d_av", "2d_qkrpb", "2d_av")
            ),
            "tests/test_new_features.py::TestBFloat16",
            "tests/test_new_features.py::TestBFloat16Combinations",
            "tests/test_varlen_na1d.py::TestVarlenMPS",
            "tests/test_varlen_na1d.py::TestVarlenBackward::test_backward_mps",
        ],
        sample=[
            "tests/test_metal_backend.py::TestMetal1D",
            "tests/test_extras_backward.py::test_1d_av_metal_vs_pure_grad",
            "tests/test_varlen_na1d.py::TestVarlenBackward::test_backward_mps",
        ],
        sample_launches=85,
    ),
    Suite(
        "veloxquant-mlx",
        "0.94.15",
        whole=[
            # These only print times, and take many minutes in MLX's own operations.
            "-k=not _bench",
            "veloxquant_mlx/tests/metal",
            *(
                f"veloxquant_mlx/tests/cache/test_vecinfer_{name}.py"
                for name in ("fused_sdpa", "memory_bound_masks", "metal_parity")
            ),
            "veloxquant_mlx/tests/cache/test_qfilters_cache.py"
            "::test_metal_path_matches_pure_mlx_path",
        ],
        sample=[
            f"veloxquant_mlx/tests/metal/test_{name}.py"
            for name in ("crosskv_rope", "rabitq_encode", "worker_kernel_parity")
        ],
        sample_launches=33,
    ),
    Suite(
        "mlx-signal-processing",
        "0.1.0",
        whole=["tests"],
        sample=["tests/test_polyphase.py", "tests/test_sosfilt.py", "-k=not matrix"],
        sample_launches=328,
        failures={
            "tests.test_bench_validation": "It imports a folder that the archive lacks",
            **{
                f"tests.test_sosfilt.test_sosfilt_{name}": _FUSED_SCIPY
                for name in (
                    "matches_scipy_f32_exact?shape?-sos[12]?",
                    "short_signal_sequential_kernel",
                    "scan_matrix*-narrowband-*",
                    "auto_routing_is_filter_invariant",
                )
            },
        },
    ),
]
