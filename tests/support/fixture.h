#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "metalloid/metalloid.h"
#include "support/checks.h"
#include "support/data.h"
#include "support/rows.h"

namespace metalloid::test {

/// The devices that every DeviceTest is run on.
std::vector<std::string> device_names();

/// Ends the running test as skipped, from any depth.
[[noreturn]] void skip(const std::string& reason);

/// A test that runs once on each device, and skips where one is absent.
///
///     using Atomics = DeviceTest;
///     METALLOID_ON_EVERY_DEVICE(Atomics);
///     TEST_P(Atomics, Add) { Kernel k = compile(source).kernel("add"); ... }
///
/// With nvJitLink and no GPU, the "cuda" instance of a full run compiles every
/// kernel of the source to a cubin before it skips. So call compile() before
/// device(), and announce any later source with will_compile() before that.
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  Device device(const DeviceOptions& options = {}) const;

  /// Tests of one program share the library of a source, so a kernel that
  /// several of them use is compiled once.
  Library compile(std::string_view text,
                  const CompileOptions& options = {}) const;

  /// A library for a handle with lowered limits.
  Library compile(std::string_view text, const CompileOptions& options,
                  const DeviceOptions& lowered) const;

  void will_compile(std::string_view text,
                    const CompileOptions& options = {}) const;

  bool on_cpu() const { return GetParam() == "cpu"; }

  template <class T>
  Array upload(const std::vector<T>& values) const {
    return device().array(values);
  }

  /// An output whose bytes are all `poison_byte`.
  Array poisoned(Shape shape, DType dtype) const {
    return test::poisoned(device(), std::move(shape), dtype);
  }

  template <class T>
  Array poisoned(Count size) const {
    return poisoned({size}, dtype_of<T>());
  }
};

}  // namespace metalloid::test

#define METALLOID_ON_EVERY_DEVICE(Suite)                               \
  INSTANTIATE_TEST_SUITE_P(                                            \
      , Suite, ::testing::ValuesIn(::metalloid::test::device_names()), \
      [](const auto& instance) { return instance.param; })
