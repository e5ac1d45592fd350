#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runner.h"

namespace metalloid::bench {

/// Compiles cuda/<name>.cu to a cubin, with NVRTC's defaults. It needs no GPU.
std::string peer_cubin(const std::string& name, int architecture);

/// Plain CUDA through the driver API, on a device's default stream. It shares
/// no code with the back end that it is compared with.
class CudaPeer {
 public:
  explicit CudaPeer(const Device& device);
  ~CudaPeer();
  CudaPeer(const CudaPeer&) = delete;
  CudaPeer& operator=(const CudaPeer&) = delete;

  /// One bare cuLaunchKernel. The result must not outlive this peer.
  Launcher launcher(const Workload& workload, const std::vector<Array>& arrays);

  /// The device's time for what `work` queues, between two events.
  double device_seconds_of(const std::function<void()>& work);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace metalloid::bench
