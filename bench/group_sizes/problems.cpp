#include "problems.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <random>
#include <stdexcept>

#include "base/format.h"
#include "runner.h"

namespace metalloid::bench {
namespace {

using Reference = std::function<double(const std::vector<float>&, uint64_t)>;

struct Data {
  std::vector<float> values;
  Array in;
  Array out;
};

std::shared_ptr<const Data> make_data(const Device& device, uint64_t count) {
  std::minstd_rand random(1);
  std::uniform_real_distribution<float> uniform(1, 2);
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return uniform(random); });
  const Array in = device.array(values);
  return std::make_shared<Data>(
      Data{std::move(values), in, device.empty({count}, DType::float32)});
}

Problem problem_of(const std::shared_ptr<const Data>& data,
                   const Kernel& kernel, const Threads& grid, uint64_t count,
                   const Numbers& scalars, const Reference& reference) {
  const Array out = data->out.view({count}, {1});
  const Array in = data->in.view({count}, {1});
  std::vector<Argument> arguments = {out, in};
  arguments.insert(arguments.end(), scalars.begin(), scalars.end());
  const auto verify = [=](const Plan& plan) {
    // About 0.75, which no result is near.
    kernel.device().default_stream().fill_bytes(out, 0x3f);
    kernel.launch(plan, arguments);
    const std::vector<float> results = out.to_vector<float>();
    for (uint64_t i = 0; i < count; ++i) {
      if (!(std::abs(results[i] - reference(data->values, i)) <= 1e-6)) {
        throw std::runtime_error(
            formatted("[bench] {} in groups of {} is wrong at element {}.",
                      kernel.name(), to_string(plan.group_size), i));
      }
    }
  };
  return {kernel, grid, arguments, verify};
}

double saxpy_at(const std::vector<float>& x, uint64_t i) {
  return 1.5 * x[i] + std::bit_cast<float>(0x3f3f3f3f);
}

Reference stencil_on(const Size3& grid) {
  return [grid](const std::vector<float>& in, uint64_t index) -> double {
    const auto i = static_cast<uint32_t>(index);
    const auto row = static_cast<uint32_t>(grid.x);
    const auto plane = static_cast<uint32_t>(grid.x * grid.y);
    const Size3 place = {i % row, i % plane / row, i / plane};
    for (size_t axis = 0; axis < 3; ++axis) {
      if (place[axis] == 0 || place[axis] == grid[axis] - 1) {
        return in[i];
      }
    }
    return 0.4 * in[i] + 0.1 * (double{in[i - 1]} + in[i + 1] + in[i - row] +
                                in[i + row] + in[i - plane] + in[i + plane]);
  };
}

}  // namespace

std::vector<Problem> make_problems(const Device& device, uint32_t shrink) {
  const auto data = make_data(device, (1U << 26) / shrink);
  std::vector<Problem> problems;
  const Kernel saxpy = msl_kernel(device, "saxpy");
  for (const uint32_t length : {1 << 24, 5'000'011, 400'000}) {
    const Threads grid(length / shrink);
    problems.push_back(
        problem_of(data, saxpy, grid, 4 * grid.x, {1.5F}, saxpy_at));
  }
  const Kernel stencil = msl_kernel(device, "stencil");
  for (Size3 grid : {Size3{512, 512, 256}, {300, 300, 300}, {50, 700, 900}}) {
    grid.z /= shrink;
    problems.push_back(problem_of(data, stencil, Threads(grid),
                                  grid.x * grid.y * grid.z,
                                  {grid.x, grid.y, grid.z}, stencil_on(grid)));
  }
  return problems;
}

}  // namespace metalloid::bench
