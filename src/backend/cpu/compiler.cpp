#include "backend/cpu/compiler.h"

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <vector>

#include "backend/cpu/machine.h"
#include "backend/cpu/translation.h"
#include "backend/diagnostics.h"
#include "backend/entry_text.h"
#include "base/checked.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/format.h"
#include "base/log.h"
#include "base/numerals.h"
#include "base/once_map.h"
#include "base/process.h"
#include "metalloid/error.h"

namespace metalloid::backend::cpu {
namespace {

using Words = std::vector<std::string>;

constexpr std::chrono::minutes time_limit(10);

// A split kernel's frame holds the variables of the largest group.
constexpr uint64_t max_group_stack_bytes = uint64_t{64} << 20;

// Kernels cast pointers to vectors that are less aligned than their type says.
// Only GNU's assembler for x86 has this remedy.
constexpr std::string_view unaligned_moves = "-muse-unaligned-vector-move";

/// There is no -ffast-math in any mode: it would break the library's own range
/// reductions, and its start-up file flushes the whole process's denormals.
Words flags_for(const KernelSource& source) {
  Words flags = {"-std=c++20",
                 "-O3",
                 "-pipe",
                 "-w",
                 "-Wno-narrowing",
                 "-fdiagnostics-color=never",
                 "-fPIC",
                 "-fvisibility=hidden",
                 "-fsigned-char",
                 "-fno-strict-aliasing",
                 "-fno-math-errno",
                 "-fno-trapping-math",
                 "-fno-exceptions",
                 "-fno-rtti",
                 "-fno-threadsafe-statics",
                 "-fno-stack-protector",
                 "-fno-asynchronous-unwind-tables",
                 "-fstack-usage",
                 "-nostdinc",
                 "-shared"};
  flags.emplace_back(source.entry.traits.forbids_contraction
                         ? "-ffp-contract=off"
                         : "-ffp-contract=fast");
  // Such a kernel runs on its host thread's stack, whose guard is one page.
  if (!waits(source.entry.traits)) {
    flags.emplace_back("-fstack-clash-protection");
  }
  if (may_approximate(source)) {
    flags.emplace_back("-freciprocal-math");
  }
#if defined(__x86_64__)
  flags.insert(flags.end(), {"-march=native", "-mprefer-vector-width=512",
                             "-fcf-protection=none"});
#elif defined(__aarch64__) && !defined(__APPLE__)
  flags.emplace_back("-mcpu=native");
#endif
  return flags;
}

/// Reading the C and C++ libraries would take longer than the rest of the link.
/// The few functions that a kernel calls are in this process already.
Words link_flags() {
#ifdef __APPLE__
  return {};
#else
  return {"-nostdlib", "-fno-plt", "-lgcc"};
#endif
}

ProcessResult run_compiler(const Words& command) {
#if defined(__x86_64__) && !defined(__APPLE__)
  // Clang has an assembler of its own, and must be told to use the system's.
  const std::string option = formatted("-Wa,{}", unaligned_moves);
  const std::array<Words, 3> remedies = {
      Words{option}, Words{option, "-fno-integrated-as"}, Words{}};
  // Only a success is remembered: an assembler also fails on a full disk.
  static auto& by_compiler = *new OnceMap<std::string, std::atomic<size_t>>;
  auto& working = by_compiler.get(command[0], [] { return size_t{0}; });
  for (size_t i = working;; ++i) {
    Words extended = command;
    extended.insert(extended.end(), remedies[i].begin(), remedies[i].end());
    ProcessResult result = run_process(extended, time_limit);
    if (result.succeeded()) {
      working = i;
      return result;
    }
    const auto is_blamed = [&](std::string_view word) {
      return result.output.find(word) != std::string::npos;
    };
    if (remedies[i].empty() ||
        !(is_blamed(unaligned_moves) || is_blamed("integrated-as") ||
          is_blamed("assembler command failed"))) {
      return result;
    }
  }
#else
  return run_process(command, time_limit);
#endif
}

std::string describe_ending(const ProcessResult& result) {
  switch (result.ending) {
    case ProcessResult::Ending::exited:
      return formatted("ended with status {} and no kernel", result.code);
    case ProcessResult::Ending::signalled:
      return formatted("was ended by signal {}", result.code);
    case ProcessResult::Ending::timed_out:
      return formatted("was stopped after {} minutes", time_limit.count());
    case ProcessResult::Ending::not_started:
      break;
  }
  return formatted("could not be started ({})", describe_errno(result.code));
}

[[noreturn]] void throw_failure(const std::string& compiler,
                                const std::string& kernel,
                                const ProcessResult& result) {
  if (const auto text = explain_compile_errors(kernel, result.output)) {
    throw CompileError(*text);
  }
  throw DeviceError(formatted(
      "[compile] For kernel '{}', the compiler {} {}. Check that it is a "
      "working g++ 11 or clang++ 14 or later, or set METALLOID_CXX to one.{}{}",
      kernel, compiler, describe_ending(result),
      result.output.empty() ? "" : "\n", result.output.substr(0, 2000)));
}

/// Compilers differ on the name of the report. Its lines are
/// "function <tab> bytes <tab> kind".
uint64_t total_stack_bytes(const TemporaryDirectory& folder) {
  std::string report;
  for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
    if (file.path().extension() == ".su") {
      report += read_file(file.path()).value_or("");
    }
  }
  uint64_t total = 0;
  for (size_t end = report.find('\n'); end != std::string::npos;
       end = report.find('\n', end + 1)) {
    const size_t kind = report.rfind('\t', end);
    const size_t bytes = report.rfind('\t', kind - 1) + 1;
    total = saturating_add(
        total, parse_unsigned(report.substr(bytes, kind - bytes)).value_or(0));
  }
  return total;
}

void check_stack(const std::string& kernel, uint64_t bytes,
                 uint64_t max_stack_bytes) {
  if (bytes > max_stack_bytes) {
    throw CompileError(
        formatted("[compile] Each thread of '{}' needs {} for its own "
                  "variables, but the limit on the CPU is {}. Move large "
                  "arrays to device memory.",
                  kernel, count_of(bytes, "byte"),
                  with_commas(max_stack_bytes)),
        bytes, max_stack_bytes);
  }
}

}  // namespace

std::string find_compiler() {
  if (const auto chosen = environment_variable("METALLOID_CXX")) {
    if (auto path = find_program(*chosen)) {
      return *path;
    }
    throw DeviceError(formatted(
        "[compile] METALLOID_CXX is '{}', which is not a program. Set it to "
        "the name or path of a C++20 compiler, with no arguments, or unset it.",
        *chosen));
  }
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (auto path = find_program(name)) {
      return *path;
    }
  }
  throw DeviceError(
      "[compile] The CPU needs a C++20 compiler, and PATH has no c++, g++ or "
      "clang++. Install one (apt install g++; xcode-select --install), or set "
      "METALLOID_CXX.");
}

std::string SystemCompiler::identity() const {
  static const std::string processor = processor_identity();
  return formatted("cpu {} {}", file_identity(find_compiler()), processor);
}

Variant SystemCompiler::likeliest_variant(const msl::Entry& entry) const {
  return cpu::likeliest_variant(entry, is_plain_);
}

Binary SystemCompiler::compile(const KernelSource& source,
                               const Variant& variant) const {
  const Translated translated = translate(source, variant);
  if (!translated.is_rewritten) {
    return compile_text(source, translated.text, {});
  }
  try {
    return compile_text(source, translated.text, {},
                        waits(source.entry.traits) ? max_group_stack_bytes
                                                   : max_thread_stack_bytes);
  } catch (const CompileError& error) {
    // If the fault is the user's, the plain form reports it in their terms.
    Binary plain = compile_text(
        source,
        translate_plainly(
            source, variant,
            "the types or sizes of its variables do not suit loops"),
        {});
    log_line("the loops of '{}' were dropped: {}", source.entry.name,
             error.what());
    return plain;
  }
}

Binary compile_text(const KernelSource& source, const std::string& text,
                    const Words& extra_flags, uint64_t max_stack_bytes) {
  const std::string compiler = find_compiler();
  const TemporaryDirectory folder;
  const std::string input = folder.file("kernel.cpp");
  const std::string output = folder.file("kernel.so");
  write_file_atomically(input, text);

  Words command = {compiler, input, "-o", output};
  for (const Words& words : {flags_for(source), extra_flags, link_flags()}) {
    command.insert(command.end(), words.begin(), words.end());
  }
  const ProcessResult result = run_compiler(command);
  const auto library = result.succeeded() ? read_file(output) : std::nullopt;
  if (!library) {
    throw_failure(compiler, source.entry.name, result);
  }
  const uint64_t stack_bytes = total_stack_bytes(folder);
  check_stack(source.entry.name, stack_bytes, max_stack_bytes);
  return Binary(reinterpret_cast<const char*>(&stack_bytes),
                sizeof(stack_bytes)) +
         *library;
}

BinaryParts parts_of(const Binary& binary) {
  BinaryParts parts;
  if (binary.size() > sizeof(parts.stack_bytes)) {
    std::memcpy(&parts.stack_bytes, binary.data(), sizeof(parts.stack_bytes));
    parts.shared_library =
        std::string_view(binary).substr(sizeof(parts.stack_bytes));
  }
  return parts;
}

}  // namespace metalloid::backend::cpu
