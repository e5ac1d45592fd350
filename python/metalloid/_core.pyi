from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias

_Size: TypeAlias = tuple[int, int, int]
_Counts: TypeAlias = int | Sequence[int]

version: str

class Device:
    """A CPU or GPU, with its limits."""

    def __init__(
        self,
        name: str | None = None,
        *,
        max_group_size: int | None = None,
        max_threads_per_axis: int | None = None,
    ) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def memory_bytes(self) -> int: ...
    @property
    def compute_units(self) -> int: ...
    @property
    def max_group_size(self) -> int: ...
    @property
    def max_threadgroup_memory_bytes(self) -> int: ...

class Plan:
    """How a launch will run."""

    @property
    def threads(self) -> _Size: ...
    @property
    def groups(self) -> _Size: ...
    @property
    def group_size(self) -> _Size: ...
    @property
    def total_threads(self) -> int: ...
    @property
    def threadgroup_memory(self) -> dict[int, int]: ...
    @property
    def slices(self) -> int: ...

class Parameter:
    """A buffer parameter of a kernel."""

    @property
    def name(self) -> str: ...
    @property
    def declaration(self) -> str: ...
    @property
    def index(self) -> int: ...
    @property
    def is_writable(self) -> bool: ...
    @property
    def is_reference(self) -> bool: ...
    @property
    def dtype(self) -> str | None: ...
    @property
    def components(self) -> int: ...
    @property
    def element_size_bytes(self) -> int: ...

class strided:
    """Binds a view as it is: the kernel applies the strides itself."""

    def __init__(self, array: Any) -> None: ...
    @property
    def array(self) -> Any: ...

class TuneCandidate:
    """A size that was tried."""

    @property
    def group_size(self) -> _Size: ...
    @property
    def seconds(self) -> float | None: ...
    @property
    def rejection(self) -> str: ...

class TuneResult:
    """What Kernel.tune found."""

    @property
    def plan(self) -> Plan: ...
    @property
    def group_size(self) -> _Size: ...
    @property
    def seconds(self) -> float: ...
    @property
    def initial_group_size(self) -> _Size: ...
    @property
    def initial_seconds(self) -> float: ...
    @property
    def candidates(self) -> list[TuneCandidate]: ...
    @property
    def storage_problem(self) -> str: ...

class BenchBuffer:
    """What one launch did to a writable buffer."""

    @property
    def name(self) -> str: ...
    @property
    def elements(self) -> int: ...
    @property
    def elements_written(self) -> int: ...
    @property
    def is_output(self) -> bool: ...
    @property
    def matches_reference(self) -> bool: ...

class BenchResult:
    """What Kernel.bench measured."""

    @property
    def plan(self) -> Plan: ...
    @property
    def threads_run(self) -> int: ...
    @property
    def buffers(self) -> list[BenchBuffer]: ...
    @property
    def samples(self) -> int: ...
    @property
    def median_seconds(self) -> float: ...
    @property
    def min_seconds(self) -> float: ...
    @property
    def spread(self) -> float: ...
    @property
    def bytes_moved(self) -> int: ...
    @property
    def bytes_per_second(self) -> float: ...
    @property
    def copy_bytes_per_second(self) -> float: ...

class Kernel:
    """One entry point of a Library."""

    def __call__(
        self,
        *arguments: Any,
        threads: _Counts | None = None,
        groups: _Counts | None = None,
        group_size: _Counts | Literal["auto"] | None = None,
        threadgroup_memory: dict[int, int] | None = None,
        partial_group: bool = False,
        **named: Any,
    ) -> None:
        """Launches the kernel where its arrays live."""
    def plan(
        self,
        *,
        threads: _Counts | None = None,
        groups: _Counts | None = None,
        group_size: _Counts | Literal["auto"] | None = None,
        threadgroup_memory: dict[int, int] | None = None,
        partial_group: bool = False,
    ) -> Plan:
        """How a launch with this grid would run on `device`."""
    def tune(
        self,
        *arguments: Any,
        outputs: Sequence[str | int] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        progress: bool | Callable[[TuneCandidate, int, int], object] = True,
        **launch: Any,
    ) -> TuneResult:
        """Finds the fastest group size for this launch, and keeps it."""
    def bench(
        self,
        *arguments: Any,
        outputs: Sequence[str | int] | None = None,
        reference: dict[str, Any] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        seconds: float = 0.25,
        **launch: Any,
    ) -> BenchResult:
        """Verifies this launch, then times it."""
    def _launch_leniently(self, *arguments: Any, **keywords: Any) -> None: ...
    def _plan_leniently(self, **keywords: Any) -> Plan: ...
    def _count_launch(self) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def device(self) -> Device: ...
    @property
    def parameters(self) -> tuple[Parameter, ...]: ...
    @property
    def max_group_size(self) -> int: ...
    @property
    def static_threadgroup_memory_bytes(self) -> int: ...
    @property
    def needs_group_size(self) -> bool: ...

class Library:
    """The kernels of one source. Each is compiled when first asked for."""

    @property
    def names(self) -> list[str]: ...
    @property
    def device(self) -> Device: ...
    def kernel(self, name: str, constants: Mapping[Any, Any] | None = None) -> Kernel:
        """The kernel, with function constants that add to the library's."""
    def __getitem__(self, name: str) -> Kernel: ...
    def __iter__(self) -> Iterator[str]: ...
    def __contains__(self, name: str) -> bool: ...

class ExportedLaunch:
    @property
    def symbol(self) -> str: ...
    @property
    def cubin(self) -> bytes: ...
    @property
    def scalars(self) -> list[int]: ...
    @property
    def threads(self) -> _Size: ...
    @property
    def block_size(self) -> _Size: ...

def devices() -> list[str]:
    """The names of the devices that can be opened here, best first."""

def launch_counts() -> dict[str, int]:
    """How many times this process has called each kernel, by name."""

def add_cuda_library_folder(path: str, /) -> None: ...
def run_command_line(arguments: Sequence[bytes], /) -> int: ...
def make_library(
    text: bytes | None,
    file_name: bytes,
    device: Device | str | None,
    include_dirs: Sequence[bytes],
    defines: Mapping[str, str],
    constants: Mapping[Any, Any] | None,
    math: str,
) -> Library: ...
def export_launch(
    kernel: Kernel,
    plan: Plan,
    *,
    may_alias: bool = False,
    architecture: int | None = None,
) -> ExportedLaunch: ...
def layout_of(
    array: Any, operation: str, name: str
) -> tuple[str, tuple[int, ...], tuple[int, ...], bool, int]: ...
def new_on_gpu(shape: Sequence[int], dtype: str, gpu: int, fill: bytes, /) -> Any: ...
def dtype_name(dtype: Any, operation: str, name: str) -> str: ...
def size_of(size: Any, operation: str, name: str) -> _Size: ...
def shape_of(shape: Any, operation: str, name: str) -> tuple[int, ...]: ...
def run_operation(
    name: str,
    inputs: dict[str, Any],
    outputs: dict[str, Any],
    settings: dict[str, Any],
    /,
) -> list[Any]: ...
