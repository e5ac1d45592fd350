// The time from source text to a small kernel's first result, cold and from the
// disk cache, beside PoCL on the CPU and CuPy on CUDA. Each sample is a process
// of its own, which opens its device before the clock starts.
// Takes --device NAME and --verify-only.
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "arguments.h"
#include "base/embedded.h"
#include "base/files.h"
#include "base/format.h"
#include "base/process.h"
#include "opencl_device.h"
#include "runner.h"
#include "timing.h"

namespace metalloid {
std::span<const EmbeddedFile> compile_peer_files();
}

namespace metalloid::bench {
namespace {

using Words = std::vector<std::string>;

constexpr size_t count = 4096;
constexpr double warm_target = 0.1;

std::string peer_file(std::string_view name) {
  return std::string(find_embedded(compile_peer_files(), name).value());
}

double first_own_kernel(const Device& device, std::vector<float>& y,
                        const std::vector<float>& x, float a) {
  const Array on_y = device.array(y);
  const Array on_x = device.array(x);
  const double seconds = host_seconds_of([&] {
    const Kernel kernel = msl_kernel(device, "saxpy");
    kernel.launch(kernel.plan(Threads(count / 4)), {on_y, on_x, a});
    device.wait();
  });
  y = on_y.to_vector<float>();
  return seconds;
}

/// Its context and buffers are made beforehand.
double first_pocl_kernel(std::vector<float>& y, std::vector<float> x, float a) {
  const OpenClDevice pocl(OpenClDevice::platforms().front());
  const size_t bytes = y.size() * sizeof(float);
  const std::vector buffers = {pocl.wrap(y.data(), bytes),
                               pocl.wrap(x.data(), bytes)};
  return host_seconds_of([&] {
    pocl.launcher(pocl.compile("saxpy.cl", "saxpy"), buffers, {a},
                  {y.size() / 4}, {0})();
  });
}

/// The child's part. `side` is a device's name, or "pocl".
void print_sample(const std::string& side, const std::string& folder) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread has started.
  setenv("METALLOID_CACHE_DIR", folder.c_str(), 1);
  setenv("POCL_CACHE_DIR", folder.c_str(), 1);
  setenv("METALLOID_LOG", "1", 1);
  unsetenv("METALLOID_CACHE");
  // NOLINTEND(concurrency-mt-unsafe)
  std::vector<float> y(count, 1);
  const std::vector<float> x(count, 2);
  const double seconds = side == "pocl"
                             ? first_pocl_kernel(y, x, 1.5F)
                             : first_own_kernel(Device::open(side), y, x, 1.5F);
  if (y != std::vector<float>(count, 4)) {
    throw std::runtime_error("The result is wrong.");
  }
  std::puts(formatted("seconds {}", seconds).c_str());
}

double take_sample(Words command, const std::string& folder, bool may_compile) {
  command.push_back(folder);
  const ProcessResult result = run_process(command, std::chrono::minutes(2));
  const std::string& text = result.output;
  const size_t figure = text.rfind("seconds ");
  if (!result.succeeded() || figure == std::string::npos) {
    throw std::runtime_error(text);
  }
  if (!may_compile && (text.find("compiled '") != std::string::npos ||
                       text.find("metalloid: started") != std::string::npos)) {
    throw std::runtime_error("[bench] A warm start used a compiler:\n" + text);
  }
  return std::stod(text.substr(figure + 8));
}

Sample cold(const Words& command) {
  return
      [=] { return take_sample(command, TemporaryDirectory().path(), true); };
}

struct Peer {
  std::string name;
  Words command;
  double target;
};

bool can_run(const Peer& peer) {
  try {
    cold(peer.command)();
    return true;
  } catch (const std::runtime_error& error) {
    std::printf("Not compared with %s, which did not run: %s\n",
                peer.name.c_str(), error.what());
    return false;
  }
}

void print_time(std::string_view label, const Timing& time,
                const std::string& note = "") {
  std::puts(formatted("{:<10} {:>8.2f} ms  spread {:>3.0f}%  {}", label,
                      1e3 * time.median_seconds, 100 * time.spread, note)
                .c_str());
}

int compare(const Arguments& arguments) {
  const DeviceInfo device = arguments.device().info();
  const std::string self = find_program(arguments.words[0]).value();
  const Words own = {self, "--sample", device.name};
  const Peer peer = device.target == Target::cpu
                        ? Peer{"PoCL", {self, "--sample", "pocl"}, 0.056}
                        : Peer{"CuPy",
                               {find_program("python3").value_or("python3"),
                                "-c", peer_file("first_cupy_kernel.py")},
                               1};
  const TemporaryDirectory filled;
  take_sample(own, filled.path(), true);
  std::vector<Sample> sides = {
      cold(own), [&] { return take_sample(own, filled.path(), false); }};
  if (arguments.has("--verify-only")) {
    sides[1]();
    std::puts(
        "Compile time: results verified, and a warm start compiles nothing.");
    return 0;
  }
  if (can_run(peer)) {
    sides.push_back(cold(peer.command));
  }
  const std::vector<Timing> times = time_interleaved(sides, 5);
  std::puts(("First saxpy on " + device.description).c_str());
  const double warm_share = times[1].median_seconds / times[0].median_seconds;
  print_time("cold", times[0]);
  print_time("warm", times[1],
             formatted("{:.3f} of cold (target {})", warm_share, warm_target));
  bool meets_targets = warm_share <= warm_target;
  if (times.size() == 3) {
    const double share = times[0].median_seconds / times[2].median_seconds;
    print_time(
        peer.name + " cold", times[2],
        formatted("ours takes {:.3f} of it (target {})", share, peer.target));
    meets_targets = meets_targets && share <= peer.target;
  }
  return meets_targets ? 0 : 1;
}

}  // namespace
}  // namespace metalloid::bench

int main(int argc, char** argv) {
  using namespace metalloid::bench;
  try {
    const Arguments arguments(argc, argv);
    if (argc == 4 && arguments.words[1] == "--sample") {
      print_sample(arguments.words[2], arguments.words[3]);
      return 0;
    }
    return compare(arguments);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
