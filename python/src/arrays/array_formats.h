#pragma once

#include "arrays/array_import.h"
#include "arrays/dlpack.h"

/// The ways in which Python's arrays describe their memory. Each function fills
/// in an ImportedArray that has its subject and framework.
namespace metalloid::python {

void read_buffer(nb::handle object, ImportedArray& array);
void read_own_buffer(nb::handle object, ImportedArray& array);
void read_numpy(nb::handle object, ImportedArray& array);
void read_cupy(nb::handle object, ImportedArray& array);
void read_dlpack(nb::handle object, ImportedArray& array);

/// The address that an array's DLPack offset counts from.
std::byte* dlpack_origin(nb::handle object, const Subject& subject);

std::optional<DenseArray> read_dense_cupy(nb::handle object,
                                          const Subject& subject);

/// `exchange` is null for a version of PyTorch that has none.
void read_torch(nb::handle object, const dlpack::Exchange* exchange,
                ImportedArray& array);

/// A string that lives for ever, and is quick as an attribute's name.
inline nb::handle interned(const char* text) {
  return PyUnicode_InternFromString(text);
}

}  // namespace metalloid::python
