// What a source ten times the usual size costs the compiler. Each sample is a
// process of its own, whose log says what the compiler used.
// Takes --shape NAME and --once.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <regex>
#include <stdexcept>

#include "arguments.h"
#include "base/files.h"
#include "base/format.h"
#include "base/process.h"
#include "growth/shapes.h"
#include "metalloid/source.h"
#include "report.h"

namespace {

using namespace metalloid;
using namespace metalloid::bench;

constexpr int growth = 10;
constexpr double max_ratio = 12;
constexpr int rounds = 3;

/// The child's part.
void compile(const std::string& path) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread has started.
  setenv("METALLOID_CACHE_DIR", (path + ".cache").c_str(), 1);
  setenv("METALLOID_LOG", "1", 1);
  // NOLINTEND(concurrency-mt-unsafe)
  const Source source = Source::from_file(path);
  Device::open("cpu").compile(source).kernel("k");
  if (source.translate("k", Target::cuda).find("st.global") ==
      std::string::npos) {
    throw std::runtime_error("The PTX lacks the kernel's store.");
  }
}

struct Cost {
  double milliseconds = 0;
  double mebibytes = 0;
};

Cost take_sample(const std::string& self, const std::string& text) {
  const TemporaryDirectory folder;
  const std::string path = folder.file("k.metal");
  write_file_atomically(path, text);
  const ProcessResult result =
      run_process({self, "--sample", path}, std::chrono::minutes(5));
  const std::regex figures(R"(in (\S+) ms of processor time and (\d+) MiB)");
  const std::string& log = result.output;
  Cost cost;
  for (std::sregex_iterator line(log.begin(), log.end(), figures), end;
       line != end; ++line) {
    cost.milliseconds += std::stod((*line)[1]);
    cost.mebibytes = std::max(cost.mebibytes, std::stod((*line)[2]));
  }
  if (!result.succeeded() || cost.milliseconds == 0) {
    throw std::runtime_error(log);
  }
  return cost;
}

/// Other work on the machine only ever adds time, so the least counts.
Cost least_cost(const std::string& self, const std::string& text, int samples) {
  Cost least = {INFINITY, INFINITY};
  for (int round = 0; round < samples; ++round) {
    const Cost cost = take_sample(self, text);
    least = {std::min(least.milliseconds, cost.milliseconds),
             std::min(least.mebibytes, cost.mebibytes)};
  }
  return least;
}

int compare(const Arguments& arguments) {
  const std::string self = find_program(arguments.words[0]).value();
  const int samples = arguments.has("--once") ? 1 : rounds;
  print("shape             usual       ms     MiB   x time x memory");
  double worst_time = 0;
  double worst_memory = 0;
  for (const SourceShape& shape : source_shapes()) {
    if (arguments.has("--shape") && !arguments.has(shape.name)) {
      continue;
    }
    const int count = shape.usual_count;
    const Cost usual = least_cost(self, shape.text(count), samples);
    const Cost large = least_cost(self, shape.text(count * growth), samples);
    const double time = large.milliseconds / usual.milliseconds;
    const double memory = large.mebibytes / usual.mebibytes;
    print(formatted("{:<16}{:>7}{:>9.1f}{:>8.0f}{:>9.1f}{:>9.1f}", shape.name,
                    count, usual.milliseconds, usual.mebibytes, time, memory));
    worst_time = std::max(worst_time, shape.is_quadratic ? 0 : time);
    worst_memory = std::max(worst_memory, memory);
  }
  const bool is_quick = is_at_most("Time, worst", worst_time, max_ratio);
  const bool is_lean = is_at_most("Memory, worst", worst_memory, max_ratio);
  return is_quick && is_lean ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const Arguments arguments(argc, argv);
    if (argc == 3 && arguments.words[1] == "--sample") {
      compile(arguments.words[2]);
      return 0;
    }
    return compare(arguments);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
