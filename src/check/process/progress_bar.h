#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>

#include "base/format.h"
#include "base/numerals.h"

namespace metalloid::check {

/// Drawn on standard error, if that is a terminal, after half a second.
class ProgressBar {
 public:
  ProgressBar() = default;
  ~ProgressBar() {
    if (is_shown_) {
      std::fputs("\r\033[K", stderr);
    }
  }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(uint64_t done, uint64_t total) {
    constexpr size_t width = 30;
    if (total == 0 || isatty(STDERR_FILENO) == 0 ||
        Clock::now() - start_ < std::chrono::milliseconds(500)) {
      return;
    }
    std::string bar(done * width / total, '#');
    bar.resize(width, '.');
    const std::string line =
        formatted("\rchecking [{}] {} of {}\033[K", bar, with_commas(done),
                  count_of(total, "group"));
    std::fputs(line.c_str(), stderr);
    is_shown_ = true;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  bool is_shown_ = false;
};

}  // namespace metalloid::check
