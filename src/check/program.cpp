#include "check/program.h"

#include <cstring>

#include "backend/cpu/function.h"
#include "base/format.h"
#include "base/text_encoding.h"
#include "compiler/cpu_binary.h"
#include "metalloid/error.h"

namespace metalloid::check {

Program::Program(const backend::Binary& binary) {
  if (binary.size() > sizeof(header_)) {
    std::memcpy(&header_, binary.data(), sizeof(header_));
    library_ = backend::cpu::open_library(
        std::string_view(binary).substr(sizeof(header_)));
  }
  hooks_ = library_.find<__rt::Hooks>(__rt::hooks_symbol);
  entry_point_ = library_.find<void>(msl::cpu_entry_symbol);
  const auto* frames =
      library_.find<__rt::Table<const __rt::Frame>>(__rt::frames_symbol);
  const auto* variables =
      library_.find<__rt::Table<__rt::Variable>>(__rt::variables_symbol);
  if (hooks_ == nullptr || entry_point_ == nullptr || frames == nullptr ||
      variables == nullptr) {
    throw DeviceError(formatted(
        "[check] Cannot load the instrumented kernel: {}. Check that TMPDIR "
        "allows programs to run.",
        library_.failure().empty() ? "it has no entry point"
                                   : library_.failure()));
  }
  frames_ = {frames->rows, frames->count};
  variables_ = {variables->rows, variables->count};
}

CallChain Program::chain_at(Site site) const {
  CallChain chain;
  for (; site != 0 && site < frames_.size(); site = frames_[site].caller) {
    const SourceLine line = {as_utf8(frames_[site].file), frames_[site].line};
    if (chain.empty() || chain.back() != line) {
      chain.push_back(line);
    }
  }
  return chain;
}

}  // namespace metalloid::check
