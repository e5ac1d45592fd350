#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "metalloid/dtype.h"
#include "metalloid/grid.h"

namespace metalloid::bench {

/// 32-bit elements on the host.
struct Buffer {
  DType dtype = DType::float32;
  std::vector<std::byte> bytes;

  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

using Scalar = std::variant<uint32_t, float>;

/// One job, described apart from whatever runs it. A kernel for it has the
/// workload's name, and takes the output, the inputs and then the scalars.
struct Workload {
  std::string name;

  /// A whole number of groups on each axis.
  Size3 threads;
  Size3 group_size;

  /// What the output holds before a run: poison, unless the kernel reads it.
  Buffer output;
  std::vector<Buffer> inputs;
  std::vector<Scalar> scalars;

  /// Bytes moved or operations made in one run, and the unit of 10^9 a second.
  double work = 0;
  std::string_view rate_unit = "GB/s";

  /// Counts the results of one run that differ from a float64 or exact
  /// reference. NaN is always wrong.
  std::function<uint64_t(const Workload&, const Buffer& result)> count_wrong;
};

enum class Scale : uint8_t {
  /// Arrays of 16 MiB.
  cpu,
  /// Arrays of 256 MiB, five times an H100's L2 cache.
  gpu,
};

/// The CPU has one more than a GPU: an elementwise `exp`.
std::vector<std::string> workload_names(Scale scale);

/// Makes its random data, which is the same every time.
Workload make_workload(std::string_view name, Scale scale);

}  // namespace metalloid::bench
