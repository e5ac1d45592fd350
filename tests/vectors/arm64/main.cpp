// Launches a binary for arm64 under an emulator, for ../test_arm64.py.
//
//   launch BINARY THREADS(x y z) GROUP(x y z) FILE...
//
// Each file is a buffer, which is written back. They are the first parameters.
#include <dlfcn.h>

#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "backend/cpu/vector_team.h"
#include "compiler/cpu_binary.h"

int main(int count, char** arguments) {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  metalloid::msl::CpuHeader header;
  std::ifstream binary(words.at(0));
  binary.read(reinterpret_cast<char*>(&header), sizeof(header));
  std::ofstream(words[0] + ".so") << binary.rdbuf();
  void* library = dlopen((words[0] + ".so").c_str(), RTLD_NOW);
  if (library == nullptr || header.width == 0) {
    std::puts("Give a vectorised binary for arm64.");
    return 1;
  }

  std::vector<std::string> buffers;
  for (size_t index = 7; index < words.size(); ++index) {
    std::ifstream file(words[index]);
    buffers.emplace_back(std::istreambuf_iterator<char>(file),
                         std::istreambuf_iterator<char>());
  }
  std::vector<void*> addresses;
  std::vector<__rt::Bounds> bounds;
  for (std::string& buffer : buffers) {
    addresses.push_back(buffer.data());
    bounds.push_back({0, buffer.size()});
  }

  const auto number = [&](size_t index) {
    return static_cast<unsigned>(std::stoul(words.at(index)));
  };
  const auto groups_on = [&](size_t axis) {
    return (number(1 + axis) + number(4 + axis) - 1) / number(4 + axis);
  };
  const __rt::Triple threads = {number(1), number(2), number(3)};
  const __rt::Triple groups = {groups_on(0), groups_on(1), groups_on(2)};
  const __rt::Triple units = header.runs_by_group ? groups : threads;
  alignas(64) static char variables[1 << 20];
  __rt::Faults faults = {};
  const __rt::Work work = {
      .geometry = {threads, groups, {}, {number(4), number(5), number(6)}},
      .units = units,
      .begin = 0,
      .end = units.x * units.y * units.z,
      .arguments = addresses.data(),
      .variables = variables,
      .bounds = bounds.data(),
      .faults = &faults};
  void* entry = dlsym(library, metalloid::msl::cpu_entry_symbol);
  if (header.takes_turns) {
    metalloid::backend::cpu::VectorTeam::of_this_thread().run(
        work, reinterpret_cast<__rt::FiberMain>(entry), header.stack_bytes);
  } else {
    reinterpret_cast<void (*)(const __rt::Work&)>(entry)(work);
  }
  for (size_t index = 0; index < buffers.size(); ++index) {
    std::ofstream(words[7 + index]) << buffers[index];
  }
  return faults.write.site.bits == 0 ? 0 : 1;
}
