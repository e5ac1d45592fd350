#include "backend/cuda/translation.h"

#include "backend/cuda/export.h"
#include "backend/entry_text.h"
#include "base/format.h"

namespace metalloid::backend::cuda {
namespace {

/// __restrict__ lets the compiler move an access across a barrier, so writable
/// memory has it only where no thread can wait for another's stores.
bool shares_stores(const msl::EntryTraits& traits) {
  return traits.barriers || traits.simd_operations ||
         traits.simdgroup_matrices || traits.atomics ||
         traits.volatile_accesses;
}

/// See prelude/cuda/lanes.h. A kernel with simdgroup matrices computes its
/// numbering and has no edges where, and only where, every SIMD group is whole.
bool has_matrix_lanes(const msl::Entry& entry, const Variant& variant) {
  return entry.traits.simdgroup_matrices && variant.computes_numbering &&
         variant.edge_axes == 0;
}

std::string buffer_type(const msl::Entry& entry, const Variant& variant,
                        size_t index) {
  const uint8_t passing = variant.passing_of(index);
  if (passing == Variant::if_small) {
    return formatted("const __grid_constant__ __rt::SmallValue<{}>", index);
  }
  if (passing != Variant::by_address) {
    return formatted("const __grid_constant__ __rt::Bucket<{}, {}>", index,
                     uint64_t{1} << passing);
  }
  if (!variant.is_distinct ||
      (shares_stores(entry.traits) && entry.parameters[index].may_lose_const)) {
    return formatted("__rt::Element<{}>*", index);
  }
  return shares_stores(entry.traits)
             ? formatted("__rt::RestrictedIfConst<{}>", index)
             : formatted("__rt::Element<{}>* __restrict__", index);
}

/// From the parameter list to where `geometry` is in scope. Each of
/// `parameters` starts with a comma.
std::string opening(std::string parameters, const Variant& variant) {
  if (variant.export_tag == 0) {
    return formatted("(\n    const __rt::Geometry geometry{}) {{\n",
                     parameters);
  }
  std::string scalars;
  for (size_t index = 0; index < scalar_count; ++index) {
    parameters += formatted(", int s{}", index);
    scalars += formatted("s{}, ", index);
  }
  return formatted(
      "({}) {{\n  __rt::Geometry geometry;\n"
      "  if (!__rt::read_geometry<{}>({{{}}}, geometry)) return;\n",
      parameters.substr(1), variant.is_sliced, scalars);
}

std::string entry_point(const msl::Entry& entry, const Variant& variant) {
  std::string parameters;
  std::string locals;
  bool is_first_memory = true;
  for (size_t index = 0; index < entry.parameters.size(); ++index) {
    if (is_buffer(entry.parameters[index])) {
      parameters +=
          formatted(",\n    {} a{}", buffer_type(entry, variant, index), index);
      locals +=
          formatted("  auto* p{0} = __rt::address_of<{0}>(a{0});\n", index);
    } else if (is_host_sized_memory(entry.parameters[index])) {
      parameters += formatted(",\n    __rt::u64 a{}", index);
      locals += formatted(
          "  auto* p{0} = (__rt::Element<{0}>*)(__metalloid_host_sized{1});\n",
          index, is_first_memory ? "" : formatted(" + unsigned(a{})", index));
      is_first_memory = false;
    }
  }
  return formatted(
      "extern \"C\" __global__ void __launch_bounds__(__rt::launch_bound({})) "
      "{}{}"
      "  __rt::Place place;\n"
      "  if (!__rt::locate<__rt::{}, {}, {}, {}>(geometry, place)) return;\n{} "
      " {}}}\n",
      variant.launch_bound, symbol_for(entry, variant),
      opening(parameters, variant), variant.is_wide ? "u64" : "u32",
      variant.edge_axes, variant.is_sliced, variant.computes_numbering, locals,
      kernel_call(entry));
}

}  // namespace

std::string symbol_for(const msl::Entry& entry, const Variant& variant) {
  std::string symbol = "msl_";
  for (const char letter : entry.name) {
    const bool is_plain = (letter >= 'a' && letter <= 'z') ||
                          (letter >= 'A' && letter <= 'Z') ||
                          (letter >= '0' && letter <= '9');
    symbol += is_plain ? letter : '_';
  }
  return variant.export_tag == 0
             ? symbol
             : formatted("{}_{:x}", symbol, variant.export_tag);
}

std::string translate(const KernelSource& source, const Variant& variant) {
  std::string text = formatted(
      "namespace __rt {{ constexpr bool uses_simd = {}, has_matrix_lanes = {}; "
      "}}",
      source.entry.traits.simd_operations,
      has_matrix_lanes(source.entry, variant));
  text += prelude_text({"entry/geometry.h", "entry/place.h", "cuda/lanes.h",
                        "cuda/cooperation.h", "cuda/locate.h"});
  text +=
      source.module->lower(source.entry.name, source.constants, Target::cuda);
  text += prelude_text({"entry/signature.h", "cuda/arguments.h"});
  if (variant.export_tag != 0) {
    text += prelude_text({"cuda/export.h"});
  }
  text += entry_point_line;
  text +=
      "__device__ auto __metalloid_signature =\n"
      "    __rt::signature_of(__rt::Parameters());\n";
  return text + entry_point(source.entry, variant);
}

}  // namespace metalloid::backend::cuda
