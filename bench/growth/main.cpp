// What a source ten times the usual size costs the front end.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <stdexcept>

#include "arguments.h"
#include "base/format.h"
#include "growth/heap.h"
#include "growth/shapes.h"
#include "metalloid/source.h"
#include "report.h"

namespace {

using namespace metalloid;
using namespace metalloid::bench;

constexpr int growth = 10;
constexpr double max_ratio = 12;
constexpr int rounds = 5;

void translate(const std::string& text) {
  const Source source = Source::from_text(text);
  for (const Target target : {Target::cpu, Target::cuda}) {
    if (source.translate("k", target).find("float last") == std::string::npos) {
      throw std::runtime_error("The translation lacks what the kernel uses.");
    }
  }
}

double processor_seconds_of(const std::string& text) {
  const std::clock_t start = std::clock();
  translate(text);
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

double megabytes_of(const std::string& text) {
  return static_cast<double>(peak_heap_bytes_of([&] { translate(text); })) /
         1e6;
}

struct Ratios {
  double time = 0;
  double memory = 0;
};

Ratios measure(const SourceShape& shape) {
  const std::string usual = shape.text(shape.usual_count);
  const std::string large = shape.text(shape.usual_count * growth);
  // Other work on the machine only ever adds time, so the least counts.
  double seconds = INFINITY;
  double large_seconds = INFINITY;
  for (int round = 0; round < rounds; ++round) {
    seconds = std::min(seconds, processor_seconds_of(usual));
    large_seconds = std::min(large_seconds, processor_seconds_of(large));
  }
  const double megabytes = megabytes_of(usual);
  const Ratios ratios = {large_seconds / seconds,
                         megabytes_of(large) / megabytes};
  print(formatted("{:<16}{:>7}{:>9.1f}{:>8.1f}{:>9.1f}{:>9.1f}", shape.name,
                  shape.usual_count, seconds * 1e3, megabytes, ratios.time,
                  ratios.memory));
  return ratios;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const Arguments arguments(argc, argv);
    print("shape             usual       ms      MB   x time x memory");
    Ratios worst;
    for (const SourceShape& shape : source_shapes()) {
      if (!arguments.has("--shape") || arguments.has(shape.name)) {
        const Ratios ratios = measure(shape);
        worst = {std::max(worst.time, ratios.time),
                 std::max(worst.memory, ratios.memory)};
      }
    }
    const bool is_quick = is_at_most("Time, worst", worst.time, max_ratio);
    const bool is_lean = is_at_most("Memory, worst", worst.memory, max_ratio);
    return is_quick && is_lean ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
