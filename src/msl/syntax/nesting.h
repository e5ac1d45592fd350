#pragma once

#include "msl/token.h"

namespace metalloid::msl {

/// One level of recursion into statements or expressions, for as long as it
/// lives. A thread has one count, since each kind can hold the other. Throws
/// Fault before the stack could overflow.
class NestingLevel {
 public:
  explicit NestingLevel(Location location);
  ~NestingLevel();
  NestingLevel(const NestingLevel&) = delete;
  NestingLevel& operator=(const NestingLevel&) = delete;
};

}  // namespace metalloid::msl
