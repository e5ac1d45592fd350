#include "compiler/module.h"

#include <algorithm>
#include <variant>

#include "base/format.h"
#include "base/hash.h"
#include "base/log.h"
#include "cache/binary_store.h"
#include "cache/location.h"
#include "compiler/installation.h"
#include "compiler/lookups.h"
#include "compiler/suggestions.h"
#include "compiler/switches.h"
#include "compiler/workers.h"
#include "metalloid/error.h"

namespace metalloid::msl {
namespace {

// Reading a source is quick unless it is endless. Optimising need not be.
constexpr Budget reading_budget = {20, uint64_t{2} << 30};
constexpr Budget compiling_budget = {300, uint64_t{8} << 30};

std::optional<cache::BinaryStore> front_end_store() {
  const std::optional<std::string> path = cache::active_folder_path();
  if (!path) {
    return std::nullopt;
  }
  return cache::BinaryStore(*path).for_front_end();
}

std::string key_of(Task task, std::string_view subject) {
  return Hasher()
      .add(installation().identity)
      .add(static_cast<uint64_t>(task))
      .add(subject)
      .hex();
}

Outline outline_of(const SourceInput& input) {
  const std::string arguments = wire::encode(input);
  const std::string key = key_of(Task::outline, arguments);
  const auto store = front_end_store();
  if (const auto stored = store ? store->find(key) : std::nullopt) {
    auto outline = wire::decode<Outline>(*stored);
    if (auto lookups = repeat_lookups(std::move(outline.lookups))) {
      outline.lookups = std::move(*lookups);
      return outline;
    }
  }
  auto outline = wire::decode<Outline>(
      run_task(Task::outline, arguments, reading_budget, input.file_name));
  if (store) {
    Outline digest = outline;
    digest.lookups = digest_of(std::move(digest.lookups));
    store->put(key, wire::encode(digest));
  }
  return outline;
}

std::string subject_of(std::string_view kernel, const SourceInput& input) {
  return formatted("'{}' of {}", kernel, input.file_name);
}

}  // namespace

std::string kernel_key(std::string_view name, const Constants& constants) {
  std::string key = formatted("{}:{}", name.size(), name);
  for (const auto& [constant, numbers] : constants) {
    key += formatted(";{}:{}", constant.size(), constant);
    for (const Number& number : numbers) {
      std::visit(
          [&](auto value) {
            key += formatted(",{}:{}", number.value.index(), value);
          },
          number.value);
    }
  }
  return key;
}

Module::Module(std::string_view text, const CompileOptions& options)
    : input_(
          with_switches({std::string(text), options.file_name,
                         options.include_dirs, options.defines, options.math})),
      outline_(outline_of(input_)) {
  input_.lookups = std::move(outline_.lookups);
  fingerprint_ = key_of(Task::outline, wire::encode(input_));
  std::ranges::for_each(outline_.warnings, write_log_line);
}

NeutralKernel Module::kernel(std::string_view name,
                             const Constants& constants) const {
  const std::string key =
      key_of(Task::kernel, fingerprint_ + kernel_key(name, constants));
  const auto store = front_end_store();
  std::optional<std::string> result = store ? store->find(key) : std::nullopt;
  if (!result) {
    try {
      result = run_task(Task::kernel,
                        wire::encode(input_, std::string(name), constants),
                        compiling_budget, subject_of(name, input_));
    } catch (const ArgumentError&) {
      if (std::ranges::find(names(), name) != names().end()) {
        throw;
      }
      throw ArgumentError(formatted("[kernel] {} has no kernel named '{}'. {}.",
                                    file_name(), name,
                                    suggest_kernels(name, names())));
    }
    if (store) {
      store->put(key, *result);
    }
  }
  wire::Reader reader(*result);
  return {reader.next<Entry>(),
          std::make_shared<const std::string>(reader.next<std::string>())};
}

std::string Module::generate(const Entry& entry, const std::string& bitcode,
                             const Constants& constants, const Job& job) const {
  const std::string subject = subject_of(entry.name, input_);
  if (job.machine == Job::Machine::checker) {
    return run_task(Task::generate_checked,
                    wire::encode(input_, entry.name, constants, job),
                    compiling_budget, subject);
  }
  return run_task(Task::generate, wire::encode(entry, bitcode, job),
                  compiling_budget, subject);
}

std::string Module::for_metal(std::string_view name, const Constants& constants,
                              const MetalRequest& request) const {
  return run_task(Task::metal_text,
                  wire::encode(input_, std::string(name), constants, request),
                  compiling_budget, subject_of(name, input_));
}

}  // namespace metalloid::msl
