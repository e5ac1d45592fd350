#include "support/checks.h"

#include <string_view>

#include "support/data.h"

namespace metalloid::test {

testing::AssertionResult all_close(std::span<const double> actual,
                                   std::span<const double> expected,
                                   Tolerance tolerance) {
  auto failure = testing::AssertionFailure();
  if (actual.size() != expected.size()) {
    return failure << actual.size() << " elements, expected "
                   << expected.size();
  }
  size_t wrong = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (!is_close(actual[i], expected[i], tolerance) && wrong++ < 6) {
      failure << "[" << i << "] is " << actual[i] << ", expected "
              << expected[i] << "; ";
    }
  }
  if (wrong == 0) {
    return testing::AssertionSuccess();
  }
  return failure << wrong << " of " << actual.size() << " are wrong";
}

testing::AssertionResult all_close(const Array& actual,
                                   std::span<const double> expected,
                                   Tolerance tolerance) {
  return all_close(to_doubles(actual), expected, tolerance);
}

testing::AssertionResult matches(const Error& error,
                                 const ExpectedError& expected) {
  const std::string_view message = error.what();
  auto failure = testing::AssertionFailure() << '"' << message << "\" ";
  if (!message.starts_with('[')) {
    return failure << "does not start with its operation";
  }
  for (const std::string& word : expected.words) {
    if (message.find(word) == std::string_view::npos) {
      return failure << "lacks \"" << word << '"';
    }
  }
  if (expected.value && error.value() != expected.value) {
    return failure << "has the value " << testing::PrintToString(error.value())
                   << ", expected " << *expected.value;
  }
  if (expected.limit && error.limit() != expected.limit) {
    return failure << "has the limit " << testing::PrintToString(error.limit())
                   << ", expected " << *expected.limit;
  }
  return testing::AssertionSuccess();
}

}  // namespace metalloid::test
