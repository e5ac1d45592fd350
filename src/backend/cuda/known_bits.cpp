#include "backend/cuda/known_bits.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "base/numerals.h"

namespace metalloid::backend::cuda {
namespace {

constexpr int most_zeros = 4;

std::optional<uint64_t> magnitude_of(std::string_view text) {
  return parse_unsigned(text.substr(text.starts_with('-') ? 1 : 0));
}

/// The "add" of "add.s32". Nothing where other than plain integers take part.
std::string integer_operation(std::string_view opcode) {
  for (const char* other : {".f", ".bf", ".hi", ".sat", ".cc", ".pack", "x2"}) {
    if (opcode.find(other) != std::string::npos) {
      return {};
    }
  }
  return std::string(opcode.substr(0, opcode.find('.')));
}

}  // namespace

KnownBits::KnownBits(const std::vector<PtxStatement>& statements) {
  std::vector<Write> writes;
  for (const PtxStatement& statement : statements) {
    const auto operands = statement.operands();
    if (statement.text.starts_with(".shared .align 16 .b8 ") ||
        statement.text.starts_with(".extern .shared .align 16 .b8 ")) {
      const auto name = std::ranges::find(operands[0], ".b8") + 1;
      zeros_[*name] = most_zeros;
      continue;
    }
    Write write;
    if (operands[0].size() == 1) {
      write.operation = integer_operation(statement.opcode());
    }
    for (size_t index = 1; index < operands.size(); ++index) {
      write.inputs.push_back(operands[index].size() == 1 ? operands[index][0]
                                                         : "");
    }
    write.inputs.resize(3);
    const bool writes_first = !statement.opcode().starts_with("st.");
    for (const std::string& target : operands[0]) {
      if (writes_first && target.starts_with('%')) {
        write.target = target;
        writes.push_back(write);
        zeros_[target] = most_zeros;
        is_one_.try_emplace(target, true).first->second &=
            write.operation == "mov" && write.inputs[0] == "1";
      }
    }
  }
  // Hopeful at first, so that a pointer which a loop advances stays aligned.
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const Write& write : writes) {
      if (const int zeros = zeros_of(write); zeros < zeros_[write.target]) {
        zeros_[write.target] = zeros;
        has_changed = true;
      }
    }
  }
}

bool KnownBits::is_multiple_of_16(const std::string& name) const {
  return zeros_of(name) == most_zeros;
}

bool KnownBits::is_one(const std::string& name) const {
  const auto found = is_one_.find(name);
  return found != is_one_.end() && found->second;
}

int KnownBits::zeros_of(const std::string& operand) const {
  if (const auto number = magnitude_of(operand)) {
    return std::min(std::countr_zero(*number), most_zeros);
  }
  const auto found = zeros_.find(operand);
  return found == zeros_.end() ? 0 : found->second;
}

int KnownBits::zeros_of(const Write& write) const {
  const std::string& operation = write.operation;
  const int a = zeros_of(write.inputs[0]);
  const int b = zeros_of(write.inputs[1]);
  if (operation == "mov" || operation == "cvt" || operation == "neg") {
    return a;
  }
  if (operation == "add" || operation == "sub" || operation == "or" ||
      operation == "xor" || operation == "selp") {
    return std::min(a, b);
  }
  if (operation == "and") {
    return std::max(a, b);
  }
  if (operation == "mul") {
    return std::min(a + b, most_zeros);
  }
  if (operation == "mad") {
    return std::min(a + b, zeros_of(write.inputs[2]));
  }
  if (operation == "shl") {
    const uint64_t count = magnitude_of(write.inputs[1]).value_or(0);
    return static_cast<int>(std::min<uint64_t>(a + count, most_zeros));
  }
  return 0;
}

}  // namespace metalloid::backend::cuda
