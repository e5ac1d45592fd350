#include "compiler/variant.h"

#include "base/format.h"

namespace metalloid::msl {

std::string to_string(const Variant& variant) {
  std::string text = formatted("edges={}", variant.edge_axes);
  text += variant.is_sliced ? " sliced" : "";
  text += variant.computes_numbering ? " computed" : "";
  text += variant.has_whole_simdgroups ? " whole" : "";
  text += variant.is_distinct ? " distinct" : "";
  text += variant.is_wide ? " wide" : "";
  text += variant.copies_references ? " copies" : "";
  text += variant.uses_fibers ? " fibers" : "";
  text += variant.is_unchecked ? " unchecked" : "";
  if (variant.proved_parameters != 0) {
    text += formatted(" proved={:x}", variant.proved_parameters);
  }
  if (const auto [x, y, z] = variant.group_size; x != 0) {
    text += formatted(" group={}x{}x{}", x, y, z);
  }
  if (const auto [x, y, all] = variant.most_fused; all != 0) {
    text += formatted(" fused={}x{}/{}", int{x}, int{y}, int{all});
  }
  text += variant.is_plain ? " plain" : "";
  if (variant.aligned_parameters != 0) {
    text += formatted(" aligned={:x}", variant.aligned_parameters);
  }
  if (variant.divisible_integers != 0) {
    text += formatted(" divisible={:x}", variant.divisible_integers);
  }
  if (variant.launch_bound != 0) {
    text += formatted(" bound={}", variant.launch_bound);
  }
  if (variant.export_tag != 0) {
    text += formatted(" export={:x}", variant.export_tag);
  }
  for (size_t index = 0; index < variant.inline_values.size(); ++index) {
    if (variant.inline_values[index] != Variant::by_address) {
      text += formatted(" inline[{}]={}", index, variant.inline_values[index]);
    }
  }
  return text;
}

std::string cuda_symbol(std::string_view kernel, uint64_t export_tag) {
  std::string symbol = "msl_";
  for (const char letter : kernel) {
    const bool is_plain = (letter >= 'a' && letter <= 'z') ||
                          (letter >= 'A' && letter <= 'Z') ||
                          (letter >= '0' && letter <= '9');
    symbol += is_plain ? letter : '_';
  }
  return export_tag == 0 ? symbol : formatted("{}_{:x}", symbol, export_tag);
}

}  // namespace metalloid::msl
