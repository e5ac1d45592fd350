#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "metalloid/array.h"
#include "metalloid/error.h"

namespace metalloid::test {

/// A value passes within `absolute + relative * |expected|`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// NaN never passes, on either side. An infinity passes only for itself.
inline bool is_close(double actual, double expected, Tolerance tolerance) {
  if (std::isinf(expected)) {
    return actual == expected;
  }
  return std::abs(actual - expected) <=
         tolerance.absolute + tolerance.relative * std::abs(expected);
}

/// For EXPECT_TRUE: a failure counts the wrong elements and shows the first.
testing::AssertionResult all_close(std::span<const double> actual,
                                   std::span<const double> expected,
                                   Tolerance tolerance);
testing::AssertionResult all_close(const Array& actual,
                                   std::span<const double> expected,
                                   Tolerance tolerance);

template <class T>
testing::AssertionResult all_equal(const std::vector<T>& actual,
                                   const std::vector<T>& expected) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure()
           << actual.size() << " elements, expected " << expected.size();
  }
  if (actual == expected) {
    return testing::AssertionSuccess();
  }
  auto failure = testing::AssertionFailure();
  size_t wrong = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] != expected[i] && wrong++ < 6) {
      failure << "[" << i << "] is " << +actual[i] << ", expected "
              << +expected[i] << "; ";
    }
  }
  return failure << wrong << " of " << actual.size() << " are wrong";
}

template <class T>
testing::AssertionResult all_equal(const Array& actual,
                                   const std::vector<T>& expected) {
  return all_equal(actual.to_vector<T>(), expected);
}

struct ExpectedError {
  /// Each must occur in the message.
  std::vector<std::string> words;
  std::optional<uint64_t> value;
  std::optional<uint64_t> limit;
};

/// Also checks that the message starts with an operation in brackets.
testing::AssertionResult matches(const Error& error,
                                 const ExpectedError& expected);

///     EXPECT_TRUE(throws<LaunchError>([&] { ... }, {{"group"}, 1024, 832}));
template <class ErrorType>
testing::AssertionResult throws(const std::function<void()>& action,
                                const ExpectedError& expected = {}) {
  try {
    action();
  } catch (const Error& error) {
    if (dynamic_cast<const ErrorType*>(&error) != nullptr) {
      return matches(error, expected);
    }
    return testing::AssertionFailure()
           << "an error of another type: " << error.what();
  }
  return testing::AssertionFailure() << "no error";
}

}  // namespace metalloid::test
