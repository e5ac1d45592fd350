#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "metalloid/device.h"

namespace metalloid::bench {

/// `./dev bench` gives every program the same words, so each skips those that
/// are meant for another.
struct Arguments {
  Arguments(int argc, char** argv) : words(argv, argv + argc) {}

  bool has(std::string_view flag) const {
    return std::ranges::find(words, flag) != words.end();
  }

  /// The one after --device, else the best.
  Device device() const {
    const auto flag = std::ranges::find(words, "--device");
    return words.end() - flag >= 2 ? Device::open(flag[1]) : Device::best();
  }

  std::vector<std::string> words;
};

}  // namespace metalloid::bench
