#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <vector>

#include "backend/cuda/driver.h"

namespace metalloid::test {

/// Stands in for NVIDIA's driver, with an H100's limits. It records launches,
/// and runs nothing. Its device memory is host memory.
struct FakeGpu {
  struct Dispatch {
    std::array<unsigned, 3> grid;
    std::array<unsigned, 3> block;
    unsigned shared_bytes;

    /// The first bytes of each parameter; as many as `parameter_bytes` says.
    std::vector<std::vector<std::byte>> parameters;

    bool operator==(const Dispatch& other) const = default;
  };

  std::vector<size_t> parameter_bytes;
  std::vector<Dispatch> dispatches;

  /// Reported for the next module only; later ones take 1,024.
  int next_block_limit = 1024;
  int modules = 0;
  int uploads = 0;
  bool is_capturing = false;

  /// Once it is set, every call that needs the context gives it.
  backend::cuda::Status fault = 0;

  static constexpr size_t memory_bytes = 64 << 20;

  /// The size of each live allocation.
  std::map<const void*, size_t> allocations;

  /// A graph's launch adds its nodes to `dispatches`.
  int graph_launches = 0;
  int instantiations = 0;
  int node_updates = 0;

  /// Graphs and their executable forms.
  int live_graphs = 0;

  int live_links = 0;

  static FakeGpu& state();

  /// Also resets the state.
  static const backend::cuda::Driver& driver();
};

}  // namespace metalloid::test
