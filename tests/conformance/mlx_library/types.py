"""MLX's element types, as NumPy's."""

import ml_dtypes
import numpy as np

MSL_NAMES = {}


def named(name, numpy_type):
    MSL_NAMES[np.dtype(numpy_type)] = name
    return np.dtype(numpy_type)


BOOL = named("bool", np.bool_)
INT8 = named("int8_t", np.int8)
UINT8 = named("uint8_t", np.uint8)
INT16 = named("int16_t", np.int16)
INT = named("int32_t", np.int32)
UINT = named("uint32_t", np.uint32)
LONG = named("int64_t", np.int64)
HALF = named("half", np.float16)
BFLOAT = named("bfloat16_t", ml_dtypes.bfloat16)
FLOAT = named("float", np.float32)
COMPLEX = named("complex64_t", np.complex64)


def msl_of(argument):
    if isinstance(argument, np.dtype):
        return MSL_NAMES[argument]
    return str(argument).lower() if isinstance(argument, bool) else str(argument)


def is_integer(dtype):
    return dtype.kind in "biu"


def epsilon(dtype):
    """Twice the relative error of one rounding."""
    return 0.0 if is_integer(dtype) else float(ml_dtypes.finfo(dtype).eps)


def wide(array):
    """The values, in a type in which a reference has no error to speak of."""
    if is_integer(array.dtype):
        return array.astype(np.int64)
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)
