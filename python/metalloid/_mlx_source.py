"""The Metal file that MLX makes of a kernel's body."""

import dataclasses
import functools
import importlib.util
import os
import re
from importlib import resources
from typing import Any, Literal, NamedTuple

from .errors import ArgumentError

Passing = Literal["value", "constant", "device"]

TYPE_NAMES = {
    "bool": "bool",
    "float16": "float16_t",
    "bfloat16": "bfloat16_t",
    "float32": "float",
    "complex64": "complex64_t",
    **{f"{u}int{n}": f"{u}int{n}_t" for u in ("", "u") for n in (8, 16, 32, 64)},
}

_ATTRIBUTES = {
    "uint3": """
        dispatch_threads_per_threadgroup grid_origin grid_size
        thread_position_in_grid thread_position_in_threadgroup
        threadgroup_position_in_grid threadgroups_per_grid threads_per_grid
        threads_per_threadgroup""",
    "uint": """
        dispatch_quadgroups_per_threadgroup dispatch_simdgroups_per_threadgroup
        quadgroup_index_in_threadgroup quadgroups_per_threadgroup
        simdgroup_index_in_threadgroup simdgroups_per_threadgroup
        thread_execution_width thread_index_in_quadgroup
        thread_index_in_simdgroup thread_index_in_threadgroup
        threads_per_simdgroup""",
}
_LAYOUT_TYPES = {
    "shape": "const constant int*",
    "strides": "const constant int64_t*",
    "ndim": "const constant int&",
}
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_STANDARD_HEADER = re.compile(r"#\s*include\s*<metal_\w+>")
_FILE_READ = re.compile(r"#.*\b(include|include_next|import|embed)\b|__has_include")
_MLX_HEADER = "mlx/backend/metal/kernels/utils.h"
# MLX has these for no wide type, which would reach the one for bfloat and be
# rounded. Any overload of the user's is a better match than this.
_NO_WIDE_SHUFFLES = "".join(
    f"""
template <typename T, typename... None>
enable_if_t<is_same_v<T, long> || is_same_v<T, ulong> || is_same_v<T, complex64_t>, T>
{name}({values}, ushort, None...) = delete;"""
    for name, values in {
        "simd_broadcast": "T",
        "simd_shuffle_xor": "T",
        "simd_shuffle_rotate_up": "T",
        "simd_shuffle_rotate_down": "T",
        "simd_shuffle_and_fill_down": "T, T",
    }.items()
)
# MLX's own counts in the type of its first argument, in which a uint would wrap.
_SIGNED_OFFSETS = """
inline int64_t elem_to_loc(uint number, constant const int* shape,
                           constant const int64_t* strides, int ndim) {
  return elem_to_loc<int64_t>(number, shape, strides, ndim);
}
"""


class InputForm(NamedTuple):
    dtype: str
    passing: Passing


class TemplateArgument(NamedTuple):
    name: str
    kind: Literal["bool", "int", "typename"]
    text: str


class Specialization(NamedTuple):
    """All that a call adds to the text."""

    inputs: tuple[InputForm, ...]
    output_dtypes: tuple[str, ...]
    template: tuple[TemplateArgument, ...]
    has_reversed_input: bool


def checked_name(name: object, argument: str) -> str:
    if not isinstance(name, str) or not _IDENTIFIER.fullmatch(name):
        raise ArgumentError(
            f"[metal_kernel] Argument '{argument}' has {name!r}, which cannot name "
            "a variable. Use letters, digits and underscores."
        )
    return name


def type_name(dtype: str, argument: str) -> str:
    if dtype not in TYPE_NAMES:
        raise ArgumentError(
            f"[metal_kernel] Argument '{argument}' is {dtype}, which Metal does "
            "not have. Use float32."
        )
    return TYPE_NAMES[dtype]


@functools.cache
def include_dirs() -> tuple[str, ...]:
    """The folder of the installed MLX's headers, if it has them."""
    spec = importlib.util.find_spec("mlx")
    packages = (spec and spec.submodule_search_locations) or ()
    folders = [os.path.join(package, "include") for package in packages]
    return tuple(f for f in folders if os.path.isfile(os.path.join(f, _MLX_HEADER)))


@functools.cache
def _own_helpers() -> str:
    path = resources.files(__package__).joinpath("_mlx_helpers.metal")
    return path.read_text("utf-8")


@dataclasses.dataclass(frozen=True)
class KernelText:
    entry: str
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    source: str
    header: str
    writable_inputs: tuple[bool, ...]
    atomic_outputs: bool

    def fields(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    @functools.cached_property
    def reads_files(self) -> bool:
        """Whether it may include a file beyond the standard library."""
        text = _STANDARD_HEADER.sub("", f"{self.header}\n{self.source}")
        return _FILE_READ.search(text) is not None

    @functools.cached_property
    def layouts(self) -> tuple[tuple[str, ...], ...]:
        """For each input, which of its shape, strides and ndim the body names."""
        taken = {*self.input_names, *self.output_names}
        return tuple(
            tuple(
                part
                for part in _LAYOUT_TYPES
                if f"{name}_{part}" in self.source and f"{name}_{part}" not in taken
            )
            for name in self.input_names
        )

    def whole_file(self, call: Specialization) -> str:
        prefix = '#line 1 "<metalloid>/mlx_helpers.metal"\n'
        prefix += f'#include "{_MLX_HEADER}"\n' if include_dirs() else _own_helpers()
        prefix += _NO_WIDE_SHUFFLES + "\n"
        prefix += _SIGNED_OFFSETS if call.has_reversed_input else ""
        return prefix + self.without_helpers(call)

    def without_helpers(self, call: Specialization) -> str:
        parameters = ",\n".join(f"    {each}" for each in self._parameters(call))
        opening = closing = ""
        if call.template:
            declared = ", ".join(f"{each.kind} {each.name}" for each in call.template)
            instance = f"{self.entry}<{', '.join(e.text for e in call.template)}>"
            opening = f"template <{declared}>\n"
            closing = (
                f'template [[host_name("{self.entry}")]] [[kernel]] '
                f"decltype({instance}) {instance};\n"
            )
        # The blank lines end a continuation that the user's text may leave open.
        return (
            f'#line 1 "header"\n{self.header}\n\n#line 1 "signature"\n'
            f"{opening}[[kernel]] void {self.entry}(\n{parameters}) {{\n"
            f'#line 1 "source"\n{self.source}\n\n}}\n{closing}'
        )

    def _parameters(self, call: Specialization) -> list[str]:
        parameters = []
        for index, name in enumerate(self.input_names):
            dtype, passing = call.inputs[index]
            element = type_name(dtype, name)
            space = "const device" if passing == "device" else "const constant"
            space = "device" if self.writable_inputs[index] else space
            parameters.append(
                f"{space} {element}{'&' if passing == 'value' else '*'} {name}"
            )
            if passing != "value":
                parameters += [
                    f"{_LAYOUT_TYPES[part]} {name}_{part}"
                    for part in self.layouts[index]
                ]
        for name, dtype in zip(self.output_names, call.output_dtypes, strict=True):
            element = type_name(dtype, name)
            element = f"atomic<{element}>" if self.atomic_outputs else element
            parameters.append(f"device {element}* {name}")
        return parameters + [
            f"{kind} {name} [[{name}]]"
            for kind, names in _ATTRIBUTES.items()
            for name in names.split()
            if name in self.source
        ]
