#include "msl/foreign_names.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "msl/library_index.h"

namespace metalloid::msl {
namespace {

/// With or without the `f` of C's functions for floats.
bool is_c_math(std::string_view name) {
  static const NameSet names = {
      "abs",   "acos",      "acosh", "asin",      "asinh",     "atan",
      "atan2", "atanh",     "cbrt",  "ceil",      "copysign",  "cos",
      "cosh",  "cospi",     "erf",   "erfc",      "erfinv",    "exp",
      "exp10", "exp2",      "expm1", "fabs",      "fdim",      "floor",
      "fma",   "fmax",      "fmin",  "fmod",      "frexp",     "hypot",
      "ilogb", "isfinite",  "isinf", "isnan",     "ldexp",     "lgamma",
      "log",   "log10",     "log1p", "log2",      "lrint",     "lround",
      "max",   "min",       "modf",  "nearbyint", "nextafter", "normcdf",
      "pow",   "remainder", "rint",  "round",     "rsqrt",     "signbit",
      "sin",   "sincos",    "sinh",  "sinpi",     "sqrt",      "tan",
      "tanh",  "tgamma",    "trunc"};
  return names.contains(name) ||
         (name.ends_with('f') &&
          names.contains(name.substr(0, name.size() - 1)));
}

bool is_cuda_function(std::string_view name) {
  const auto starts_it = [&](std::string_view start) {
    return name.starts_with(start);
  };
  const std::initializer_list<std::string_view> families = {
      "__activemask", "__all_sync", "__any_sync", "__ballot",      "__brev",
      "__clz",        "__fdividef", "__ffs",      "__float",       "__ldg",
      "__popc",       "__shfl",     "__sync",     "__threadfence", "make_float",
      "make_int",     "make_uint"};
  const bool is_atomic = name.starts_with("atomic") && name.size() > 6 &&
                         name[6] >= 'A' && name[6] <= 'Z';
  return is_atomic || name == "printf" ||
         (name.starts_with("__") && is_c_math(name.substr(2))) ||
         std::ranges::any_of(families, starts_it);
}

bool is_cuda_variable(const Node& name) {
  return name.is_any(
      {"threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"});
}

/// False where the name might be getting declared, or might be a variable's.
bool is_plain_use(NodeSpan nodes, size_t index) {
  const Node& before = at(nodes, index - 1);
  const Node& after = at(nodes, index + 1);
  if ((before.is_identifier() && !before.is_any({"return", "else"})) ||
      before.is(Group::angles)) {
    return false;
  }
  if (nodes[index].is("warpSize")) {
    return !after.is("=") && !after.is(Group::attribute) && !before.is("&");
  }
  return is_cuda_variable(nodes[index]) ? after.is(".")
                                        : after.is(Group::parens);
}

/// Whether the library's names may be visible with no `metal::`.
bool opens_library(const Reach& reach, const Program& program) {
  bool opens = std::ranges::any_of(program.items, [](const Item& item) {
    return item.scope.starts_with("metal::");
  });
  for (const Declaration* declaration : reach.all()) {
    for_each_node(declaration->nodes, [&](NodeSpan nodes, size_t i) {
      opens = opens || (nodes[i].is("using") && !at(nodes, i + 2).is("="));
    });
  }
  return opens;
}

}  // namespace

void refuse_foreign_names(const Reach& reach, const Program& program) {
  const NameSet& library = library_index().functions;
  const bool sees_library = opens_library(reach, program);
  std::map<std::string_view, Location> used;
  NameSet declared;
  for (const Declaration* declaration : reach.all()) {
    declared.insert(declaration->names.begin(), declaration->names.end());
    for_each_node(declaration->nodes, [&](NodeSpan nodes, size_t i) {
      const std::string& name = nodes[i].text;
      if (!nodes[i].is_identifier() ||
          at(nodes, i - 1).is_any({".", "->", "::"}) ||
          !(is_cuda_variable(nodes[i]) || is_c_math(name) ||
            is_cuda_function(name))) {
        return;
      }
      if (is_plain_use(nodes, i)) {
        used.try_emplace(name, nodes[i].location);
      } else {
        declared.insert(name);
      }
    });
  }
  for (const auto& [name, location] : used) {
    const bool is_metals = library.contains(name);
    if (!declared.contains(name) && !(is_metals && sees_library)) {
      throw Fault{
          location,
          is_metals ? formatted("'{0}' is not declared. Write metal::{0}, or "
                                "add 'using namespace metal;'",
                                name)
                    : formatted("'{}' is not declared: CUDA has it, but Metal "
                                "does not. Use Metal's built-in or function, "
                                "or define it",
                                name)};
    }
  }
}

}  // namespace metalloid::msl
