#include <gtest/gtest.h>

#include "backend/cuda/nvrtc.h"
#include "metalloid/error.h"

namespace metalloid::backend::cuda {
namespace {

TEST(CompileTime, NvrtcStopsAtItsLimit) {
  try {
    Nvrtc::get(Nvrtc::newest_major);
  } catch (const DeviceError&) {
    GTEST_SKIP() << "NVRTC is not installed";
  }
  const Nvrtc& nvrtc = Nvrtc::get(Nvrtc::newest_major);
  if (nvrtc.version() < 12080) {
    GTEST_SKIP() << "NVRTC cannot be stopped before 12.8";
  }
  const std::string text = "__global__ void k(int* y) { *y = 1; }";
  std::vector<std::string> options = {"-arch=sm_90"};
  if (nvrtc.version() >= 12090) {
    options.emplace_back("--no-cache");
  }
  const Nvrtc::Result late = nvrtc.compile(text, options, {});
  EXPECT_TRUE(late.was_stopped);
  EXPECT_TRUE(late.cubin.empty());
  EXPECT_FALSE(nvrtc.compile(text, options).cubin.empty());
}

}  // namespace
}  // namespace metalloid::backend::cuda
