#include "check/program.h"

#include <dlfcn.h>

#include <sstream>

#include "backend/cpu/compiler.h"
#include "backend/cpu/function.h"
#include "base/files.h"
#include "base/format.h"
#include "base/numerals.h"
#include "base/process.h"
#include "metalloid/error.h"

namespace metalloid::check {
namespace {

namespace cpu = backend::cpu;

/// From "/@/file:12 (discriminator 3)".
std::optional<SourceLine> parse_line(std::string_view text) {
  text = text.substr(0, text.rfind(" (discriminator"));
  const size_t colon = text.rfind(':');
  if (!text.starts_with(file_prefix) || colon == std::string::npos) {
    return std::nullopt;
  }
  const size_t start = file_prefix.size();
  const uint64_t line = parse_unsigned(text.substr(colon + 1)).value_or(0);
  return SourceLine{std::string(text.substr(start, colon - start)),
                    static_cast<uint32_t>(line)};
}

}  // namespace

Program::Program(backend::Binary binary)
    : binary_(std::move(binary)),
      library_(cpu::open_library(cpu::parts_of(binary_).shared_library)),
      hooks_(library_.find<__rt::Hooks>("__metalloid_hooks")),
      thread_(library_.find<Thread>("__metalloid_thread")) {
  Dl_info info = {};
  if (hooks_ == nullptr || thread_ == nullptr || dladdr(hooks_, &info) == 0) {
    throw DeviceError(formatted(
        "[check] Cannot load the instrumented kernel: {}. Set METALLOID_CXX to "
        "g++ 11 or clang++ 14 or later.",
        library_ ? "it has no entry point" : library_.failure()));
  }
  start_ = reinterpret_cast<uintptr_t>(info.dli_fbase);
}

uint64_t Program::stack_bytes() const {
  return cpu::parts_of(binary_).stack_bytes;
}

std::map<Site, CallChain> Program::locate(const std::set<Site>& sites) const {
  auto tool = find_program("addr2line");
  tool = tool ? tool : find_program("llvm-addr2line");
  if (!tool || sites.empty()) {
    return {};
  }
  const TemporaryDirectory folder;
  const std::string path = folder.file("kernel.so");
  write_file_atomically(path, cpu::parts_of(binary_).shared_library);
  std::vector<std::string> command = {*tool, "-a", "-i", "-e", path};
  for (const Site site : sites) {
    // The call is the instruction before its return address.
    command.push_back(formatted("{:#x}", site - 1));
  }
  std::istringstream output(
      run_process(command, std::chrono::minutes(1)).output);
  std::map<Site, CallChain> chains;
  Site site = 0;
  for (std::string text; std::getline(output, text);) {
    if (text.starts_with("0x")) {
      site =
          static_cast<Site>(parse_unsigned(text.substr(2), 16).value_or(0) + 1);
    } else if (auto line = parse_line(text)) {
      chains[site].push_back(std::move(*line));
    }
  }
  return chains;
}

}  // namespace metalloid::check
