#include "compiler/frontend/unsupported.h"

#include <llvm/Support/Regex.h>

#include <array>

#include "base/format.h"

namespace metalloid::compiler {
namespace {

struct Feature {
  const char* words;
  const char* name;
  const char* remedy;
};

constexpr const char* use_buffers = "Pass the data in a buffer";
constexpr std::array features = {
    Feature{"texturecube.*", "cube textures", "Use a texture2d_array"},
    Feature{"depth(2d|cube).*", "depth textures", "Use a texture2d"},
    Feature{"texture2d_ms.*", "multisample textures", "Use a texture2d_array"},
    Feature{"sparse_(read|sample|gather|color)", "sparse textures",
            "Use read, sample or gather"},
    Feature{"imageblock.*", "imageblocks", use_buffers},
    Feature{
        "raytracing|intersector|intersection_query|.*acceleration_structure",
        "ray tracing", use_buffers},
    Feature{"(visible|intersection)_function_table", "function tables",
            "Call the functions by name"},
    Feature{"(cooperative_)?tensor|mpp|tensor_ops|d?extents", "Metal 4 tensors",
            "Use simdgroup_matrix"},
    Feature{"command_buffer|(compute|render)_command",
            "indirect command buffers", "Launch from the host"},
    Feature{"_*asm_*", "inline AIR assembly",
            "Use the standard library's functions"},
    Feature{"coherent", "coherent(system), which is one of Apple's internals",
            "Use coherent(device), and let the host use the buffer between "
            "launches"},
};

}  // namespace

std::optional<std::string> refusal_of(llvm::StringRef word) {
  for (const Feature& feature : features) {
    if (llvm::Regex(formatted("^({})$", feature.words)).match(word)) {
      return formatted("'{}': Metalloid does not support {}. {}", word.str(),
                       feature.name, feature.remedy);
    }
  }
  return std::nullopt;
}

}  // namespace metalloid::compiler
