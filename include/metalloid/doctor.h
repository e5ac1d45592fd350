#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace metalloid {

/// The state of one device, or of a back end that has none.
struct Diagnosis {
  enum class Status : uint8_t {
    /// Its self-test was compiled afresh, loaded, run and found right.
    works,
    /// This machine or this build has no such device.
    unavailable,
    fails,
  };

  std::string name;
  Status status = Status::unavailable;

  /// What was found and where, with versions and limits, as label and text.
  std::vector<std::pair<std::string, std::string>> findings;

  /// The cause, and what to install or change. Empty if it works.
  std::string problem;
};

std::string_view name_of(Diagnosis::Status status);

/// Examines and tests every back end. It throws no Error.
std::vector<Diagnosis> diagnose();

}  // namespace metalloid
