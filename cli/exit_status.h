#pragma once

#include <functional>

#include "metalloid/error.h"

namespace metalloid::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kWrongUsage = 2;

/// The command line is wrong in itself, whatever the files hold.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Runs `work` and flushes its output. What it throws goes to standard error,
/// and with `as_json` to standard output too.
int exit_status_of(const std::function<int()>& work, bool as_json);

}  // namespace metalloid::cli
