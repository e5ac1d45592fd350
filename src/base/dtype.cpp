#include "metalloid/dtype.h"

#include <array>
#include <cstddef>

namespace metalloid {
namespace {

struct Description {
  std::string_view name;
  std::string_view msl_name;
  uint64_t size_bytes;
};

// In the order of DType.
constexpr std::array<Description, 14> descriptions = {{
    {"bool", "bool", 1},
    {"int8", "char", 1},
    {"uint8", "uchar", 1},
    {"int16", "short", 2},
    {"uint16", "ushort", 2},
    {"int32", "int", 4},
    {"uint32", "uint", 4},
    {"int64", "long", 8},
    {"uint64", "ulong", 8},
    {"float16", "half", 2},
    {"bfloat16", "bfloat", 2},
    {"float32", "float", 4},
    {"float64", "", 8},
    {"complex64", "", 8},
}};

const Description& describe(DType dtype) {
  return descriptions.at(static_cast<size_t>(dtype));
}

}  // namespace

uint64_t size_bytes(DType dtype) { return describe(dtype).size_bytes; }
std::string_view name_of(DType dtype) { return describe(dtype).name; }
std::string_view msl_name_of(DType dtype) { return describe(dtype).msl_name; }

std::optional<DType> dtype_named(std::string_view name) {
  for (size_t index = 0; index < descriptions.size() && !name.empty();
       ++index) {
    if (descriptions[index].name == name ||
        descriptions[index].msl_name == name) {
      return static_cast<DType>(index);
    }
  }
  return std::nullopt;
}

}  // namespace metalloid
