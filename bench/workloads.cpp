#include "workloads.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <future>
#include <stdexcept>
#include <thread>

namespace metalloid::bench {
namespace {

constexpr std::byte poison{0xff};

/// Sums `part(i)` over [0, count) on all host threads.
template <class Part>
uint64_t parallel_sum(uint64_t count, Part part) {
  const uint64_t threads = std::max(1U, std::thread::hardware_concurrency());
  std::vector<std::future<uint64_t>> sums;
  for (uint64_t t = 0; t < threads; ++t) {
    sums.push_back(std::async(std::launch::async, [=] {
      uint64_t sum = 0;
      const uint64_t end = count * (t + 1) / threads;
      for (uint64_t i = count * t / threads; i < end; ++i) {
        sum += part(i);
      }
      return sum;
    }));
  }
  uint64_t total = 0;
  for (auto& sum : sums) {
    total += sum.get();
  }
  return total;
}

/// SplitMix64's output function.
uint32_t random_bits(uint64_t seed, uint64_t index) {
  uint64_t bits = ((seed << 40) + index) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  return ((bits ^ (bits >> 27)) * 0x94d049bb133111eb) >> 32;
}

Buffer filled(DType dtype, uint64_t count, std::byte byte) {
  return {dtype, std::vector(count * 4, byte)};
}

/// Any bits, or floats in [-1, 1].
Buffer random(DType dtype, uint64_t count, uint64_t seed) {
  Buffer buffer = filled(dtype, count, {});
  parallel_sum(count, [=, bytes = buffer.bytes.data()](uint64_t i) {
    const uint32_t bits = random_bits(seed, i);
    const float value = static_cast<float>(bits) * 0x1p-31F - 1;
    std::memcpy(
        bytes + i * 4,
        dtype == DType::float32 ? static_cast<const void*>(&value) : &bits, 4);
    return 0;
  });
  return buffer;
}

bool is_wrong(double actual, double expected, double tolerance) {
  return !(std::abs(actual - expected) <= tolerance);
}

uint32_t elements_at(Scale scale) {
  return scale == Scale::gpu ? 1 << 26 : 1 << 22;
}

Workload saxpy(Scale scale) {
  const uint32_t n = elements_at(scale);
  Workload w{.threads = {n / 4},
             .group_size = {256},
             .output = random(DType::float32, n, 1),
             .scalars = {1.5F},
             .work = 12.0 * n};
  w.inputs.push_back(random(DType::float32, n, 2));
  w.count_wrong = [n](const Workload& self, const Buffer& result) {
    const auto x = self.inputs[0].as<float>();
    const auto y = self.output.as<float>();
    return parallel_sum(n, [=, out = result.as<float>()](uint64_t i) {
      return is_wrong(out[i], 1.5 * x[i] + y[i], 3e-7);
    });
  };
  return w;
}

Workload stencil(Scale scale) {
  const uint32_t n = elements_at(scale);
  const uint32_t side = scale == Scale::gpu ? 512 : 256;
  const uint32_t plane = side * side;
  Workload w{.threads = {side, side, n / plane},
             .group_size = {64, 2, 2},
             .output = filled(DType::float32, n, poison),
             .scalars = {side, side, n / plane},
             .work = 8.0 * n};
  w.inputs.push_back(random(DType::float32, n, 3));
  w.count_wrong = [=](const Workload& self, const Buffer& result) {
    const auto in = self.inputs[0].as<float>();
    return parallel_sum(n, [=, out = result.as<float>()](uint32_t i) {
      const uint32_t x = i % side;
      const uint32_t y = i % plane / side;
      if (x == 0 || x == side - 1 || y == 0 || y == side - 1 || i < plane ||
          i >= n - plane) {
        return is_wrong(out[i], in[i], 0);
      }
      const double around = double{in[i - 1]} + in[i + 1] + in[i - side] +
                            in[i + side] + in[i - plane] + in[i + plane];
      return is_wrong(out[i], 0.4 * in[i] + 0.1 * around, 5e-7);
    });
  };
  return w;
}

Workload transpose_tiles(Scale scale) {
  const uint32_t n = elements_at(scale);
  const uint32_t rows = scale == Scale::gpu ? 4096 : 1024;
  const uint32_t columns = n / rows;
  Workload w{.threads = {columns, rows / 4},
             .group_size = {32, 8},
             .output = filled(DType::float32, n, poison),
             .scalars = {rows, columns},
             .work = 8.0 * n};
  w.inputs.push_back(random(DType::float32, n, 4));
  w.count_wrong = [=](const Workload& self, const Buffer& result) {
    const auto in = self.inputs[0].as<float>();
    // Sixteen columns at a time use the whole of each cache line.
    return parallel_sum(n, [=, out = result.as<float>()](uint32_t i) {
      const uint32_t row = i / 16 % rows;
      const uint32_t column = i / 16 / rows * 16 + i % 16;
      return is_wrong(out[column * rows + row], in[row * columns + column], 0);
    });
  };
  return w;
}

Workload tree_sum(Scale scale) {
  const uint32_t n = elements_at(scale);
  constexpr uint32_t run = 4096;
  Workload w{.threads = {n / 16},
             .group_size = {256},
             .output = filled(DType::float32, n / run, poison),
             .work = 4.0 * n};
  w.inputs.push_back(random(DType::float32, n, 5));
  w.count_wrong = [=](const Workload& self, const Buffer& result) {
    const auto in = self.inputs[0].as<float>();
    return parallel_sum(n / run, [=, out = result.as<float>()](uint64_t i) {
      double sum = 0;
      for (const float value : in.subspan(i * run, run)) {
        sum += value;
      }
      return is_wrong(out[i], sum, 1e-4);
    });
  };
  return w;
}

Workload softmax(Scale scale) {
  const uint32_t n = elements_at(scale);
  constexpr uint32_t width = 512;
  Workload w{.threads = {n / 16},
             .group_size = {256},
             .output = filled(DType::float32, n, poison),
             .work = 8.0 * n};
  w.inputs.push_back(random(DType::float32, n, 6));
  w.count_wrong = [=](const Workload& self, const Buffer& result) {
    const auto in = self.inputs[0].as<float>();
    return parallel_sum(n / width, [=, out = result.as<float>()](uint64_t row) {
      std::array<double, width> weights{};
      double sum = 0;
      for (uint32_t i = 0; i < width; ++i) {
        sum += weights[i] = std::exp(double{in[row * width + i]});
      }
      uint64_t wrong = 0;
      for (uint32_t i = 0; i < width; ++i) {
        wrong += is_wrong(out[row * width + i] * sum / weights[i], 1, 1e-5);
      }
      return wrong;
    });
  };
  return w;
}

Workload scan(Scale scale) {
  const uint32_t n = elements_at(scale);
  constexpr uint32_t width = 4096;
  Workload w{.threads = {n / 16},
             .group_size = {256},
             .output = filled(DType::uint32, n, poison),
             .scalars = {width / 4},
             .work = 8.0 * n};
  w.inputs.push_back(random(DType::uint32, n, 7));
  w.count_wrong = [=](const Workload& self, const Buffer& result) {
    const auto in = self.inputs[0].as<uint32_t>();
    const auto out = result.as<uint32_t>();
    return parallel_sum(n / width, [=](uint64_t row) {
      uint32_t sum = 0;
      uint64_t wrong = 0;
      for (uint64_t i = row * width; i < (row + 1) * width; ++i) {
        sum += in[i];
        wrong += out[i] != sum;
      }
      return wrong;
    });
  };
  return w;
}

Workload histogram(Scale scale) {
  const uint32_t n = elements_at(scale);
  Workload w{.threads = {n / 64},
             .group_size = {256},
             .output = filled(DType::uint32, 256, {}),
             .scalars = {n / 4},
             .work = 4.0 * n};
  w.inputs.push_back(random(DType::uint32, n, 8));
  w.count_wrong = [](const Workload& self, const Buffer& result) {
    std::array<uint32_t, 256> bins{};
    for (const uint8_t byte : self.inputs[0].as<uint8_t>()) {
      ++bins[byte];
    }
    return parallel_sum(
        256, [&](uint64_t i) { return result.as<uint32_t>()[i] != bins[i]; });
  };
  return w;
}

std::vector<double> product(const Buffer& matrix,
                            const std::vector<double>& v) {
  const auto elements = matrix.as<float>();
  std::vector<double> result(v.size());
  for (size_t row = 0; row < v.size(); ++row) {
    for (size_t i = 0; i < v.size(); ++i) {
      result[row] += elements[row * v.size() + i] * v[i];
    }
  }
  return result;
}

Workload matmul(Scale scale) {
  const uint32_t n = scale == Scale::gpu ? 4096 : 512;
  const uint64_t count = uint64_t{n} * n;
  Workload w{.threads = {n / 128 * 256, n / 128},
             .group_size = {256},
             .output = filled(DType::float32, count, poison),
             .scalars = {n},
             .work = 2.0 * n * n * n,
             .rate_unit = "GFLOP/s"};
  w.inputs.push_back(random(DType::float32, count, 9));
  w.inputs.push_back(random(DType::float32, count, 10));
  // Freivalds' check: C v = A (B v) for random signs v. Every element counts,
  // and one of typical size is 700 times the tolerance or more.
  w.count_wrong = [n](const Workload& self, const Buffer& result) {
    std::vector<double> signs(n);
    for (uint32_t i = 0; i < n; ++i) {
      signs[i] = random_bits(11, i) % 2 == 0 ? 1 : -1;
    }
    const auto expected =
        product(self.inputs[0], product(self.inputs[1], signs));
    const auto actual = product(result, signs);
    return parallel_sum(n, [&](uint64_t i) {
      return is_wrong(actual[i], expected[i], 0.03 * n / 4096);
    });
  };
  return w;
}

Workload exponential(Scale scale) {
  const uint32_t n = elements_at(scale);
  Workload w{.threads = {n},
             .group_size = {256},
             .output = filled(DType::float32, n, poison),
             .scalars = {n},
             .work = 8.0 * n};
  w.inputs.push_back(random(DType::float32, n, 12));
  w.count_wrong = [n](const Workload& self, const Buffer& result) {
    const auto in = self.inputs[0].as<float>();
    return parallel_sum(n, [=, out = result.as<float>()](uint64_t i) {
      return is_wrong(out[i] / std::exp(double{in[i]}), 1, 5e-7);
    });
  };
  return w;
}

constexpr std::pair<std::string_view, Workload (*)(Scale)> makers[] = {
    {"saxpy", saxpy},
    {"stencil", stencil},
    {"transpose_tiles", transpose_tiles},
    {"tree_sum", tree_sum},
    {"softmax", softmax},
    {"scan", scan},
    {"histogram", histogram},
    {"matmul", matmul},
    {"exponential", exponential}};

}  // namespace

std::vector<std::string> workload_names(Scale scale) {
  std::vector<std::string> names;
  for (const auto& maker : makers) {
    if (scale == Scale::cpu || maker.second != exponential) {
      names.emplace_back(maker.first);
    }
  }
  return names;
}

Workload make_workload(std::string_view name, Scale scale) {
  for (const auto& [known, make] : makers) {
    if (known == name) {
      Workload workload = make(scale);
      workload.name = name;
      return workload;
    }
  }
  throw std::invalid_argument("[bench] No workload is named " +
                              std::string(name) + ".");
}

}  // namespace metalloid::bench
