#pragma once

#include <cstdint>

/// The layouts that version 1 of the DLPack standard fixes.
namespace metalloid::python::dlpack {

enum DeviceType : int32_t {
  cpu = 1,
  cuda = 2,
  pinned = 3,
  metal = 8,
  managed = 13
};

enum TypeCode : uint8_t {
  signed_integer = 0,
  unsigned_integer = 1,
  floating = 2,
  bfloat = 4,
  complex = 5,
  boolean = 6,
};

struct Tensor {
  void* data;
  int32_t device_type;
  int32_t device_index;
  int32_t rank;
  uint8_t type_code;
  uint8_t bits;
  uint16_t lanes;
  const int64_t* shape;

  /// In elements; null for row-major.
  const int64_t* strides;
  uint64_t offset_bytes;
};

/// What a capsule named "dltensor_versioned" holds. One named "dltensor"
/// starts with its Tensor.
struct VersionedTensor {
  static constexpr uint64_t is_read_only = 1;
  static constexpr uint64_t is_copy = 2;

  uint32_t major;
  uint32_t minor;
  void* manager;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
  Tensor tensor;
};

/// A type's `__dlpack_c_exchange_api__`. Its functions give 0, or else set
/// Python's error.
struct Exchange {
  uint32_t major;
  uint32_t minor;
  void* older;
  void* allocate;
  void* export_owned;
  void* import_owned;
  int (*view)(void* object, Tensor* tensor);
  int (*current_stream)(int32_t device_type, int32_t index, void** stream);
};

}  // namespace metalloid::python::dlpack
