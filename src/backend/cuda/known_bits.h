#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend/cuda/ptx.h"

namespace metalloid::backend::cuda {

/// What holds of a register wherever it is read, from all that writes to it.
class KnownBits {
 public:
  explicit KnownBits(const std::vector<PtxStatement>& statements);

  bool is_multiple_of_16(const std::string& name) const;
  bool is_one(const std::string& name) const;

 private:
  struct Write {
    std::string target;
    /// Such as "add".
    std::string operation;
    /// An operand that is not one name or number is empty.
    std::vector<std::string> inputs;
  };

  /// How many of the lowest four bits are zero.
  int zeros_of(const std::string& operand) const;
  int zeros_of(const Write& write) const;

  std::map<std::string, int> zeros_;
  std::map<std::string, bool> is_one_;
};

}  // namespace metalloid::backend::cuda
