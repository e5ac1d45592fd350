#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "backend/metal/objc.h"
#include "metal/double/control.h"
#include "metalloid/metalloid.h"

namespace metalloid::test {

/// Metal as a first program uses it: pipelines kept by name, one dispatch, and
/// no look at a limit or a status.
class NaiveMetal {
 public:
  NaiveMetal();

  /// Buffer 0 of `count` zeros, after the dispatch. With no pipeline, nothing
  /// runs, and error() says why.
  std::vector<uint32_t> run(const std::string& source, const std::string& name,
                            uint64_t count, uint64_t threads, uint64_t group);

  const std::string& error() const { return error_; }
  backend::metal::Id device() const { return device_.get(); }

 private:
  backend::metal::Object compile(const std::string& source,
                                 const std::string& name);

  backend::metal::Object device_;
  std::map<std::string, backend::metal::Object> pipelines_;
  std::string error_;
};

/// Resets the double's controls after each test.
class OnTheDouble : public testing::Test {
 protected:
  void TearDown() override {
    controls = {.live_objects = controls.live_objects};
  }

  metal_double::Controls& controls = *metal_double_controls();
  Device device = Device::open("metal");
  NaiveMetal naive;
};

}  // namespace metalloid::test
