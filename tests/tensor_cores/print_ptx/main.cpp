// print_ptx FILE KERNEL ARCHITECTURE [WORD...] prints the PTX of the likeliest
// variant without guards, and then its notes. A word is -IFOLDER, fast,
// CONSTANT=INTEGER, group=X,Y,Z, fused=X,Y,ALL, guards, or general, with which
// nothing is supposed.
#include <iostream>
#include <sstream>

#include "backend/cuda/variants.h"
#include "compiler/cuda_code.h"
#include "runtime/state.h"

namespace {

template <class T>
std::array<T, 3> triple_of(const std::string& text) {
  std::istringstream numbers(text);
  std::array<T, 3> triple{};
  for (T& each : triple) {
    int number = 0;
    (numbers >> number).ignore();
    each = static_cast<T>(number);
  }
  return triple;
}

}  // namespace

int main(int count, char** words) {
  using namespace metalloid;
  if (count < 4) {
    std::cerr << "Usage: print_ptx FILE KERNEL ARCHITECTURE [WORD...]\n";
    return 2;
  }
  CompileOptions options;
  msl::Variant large = {.is_unchecked = true};
  bool is_general = false;
  for (const std::string word : std::span(words + 4, words + count)) {
    const std::string name = word.substr(0, word.find('='));
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("-I")) {
      options.include_dirs.push_back(word.substr(2));
    } else if (word == "fast") {
      options.math = Math::fast;
    } else if (word == "guards") {
      large.is_unchecked = false;
    } else if (word == "general") {
      is_general = true;
    } else if (name == "group") {
      large.group_size = triple_of<uint16_t>(value);
    } else if (name == "fused") {
      large.most_fused = triple_of<uint8_t>(value);
    } else {
      options.constants[name] = {std::stoi(value)};
    }
  }
  const Source source = Source::from_file(words[1], options);
  const backend::KernelSource kernel =
      detail::Access::state(source)->kernel(words[2]);
  msl::Variant variant = backend::cuda::likeliest_variant(kernel.entry);
  if (is_general) {
    variant.aligned_parameters = variant.divisible_integers = 0;
  }
  variant.is_unchecked = large.is_unchecked;
  variant.group_size = large.group_size;
  variant.most_fused = large.most_fused;
  // As a launch would, that is given bytes for each `constant` pointer.
  for (size_t index = 0; index < kernel.entry.parameters.size(); ++index) {
    const msl::EntryParameter& parameter = kernel.entry.parameters[index];
    if (large.group_size[0] != 0 && !parameter.is_reference &&
        parameter.space == msl::AddressSpace::constant) {
      variant.inline_values.at(index) = 8;
    }
  }
  const auto [ptx, notes] = msl::wire::decode<msl::CudaCode>(
      kernel.generate({.machine = msl::Job::Machine::cuda,
                       .variant = variant,
                       .architecture = std::stoi(words[3])}));
  std::cout << ptx;
  for (const msl::Supposition& each : notes.suppositions) {
    std::cout << "// supposes " << each.parameter << " "
              << kernel.entry.parameters[each.parameter].name;
    if (each.size_bytes != 0) {
      std::cout << "[" << each.offset_bytes << "]";
    }
    std::cout << " & " << each.zero_bits << " == 0\n";
  }
  std::cout << "// adds " << notes.added_memory_bytes << " bytes\n"
            << (notes.wants_fusion ? "// wants fusion\n" : "");
}
