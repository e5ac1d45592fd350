#include "metalloid/source.h"

#include <cerrno>

#include "backend/cpu/compiler.h"
#include "backend/cuda/compiler.h"
#include "backend/cuda/translation.h"
#include "backend/cuda/variants.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/format.h"
#include "base/text_encoding.h"
#include "metalloid/detail/source_files.h"
#include "runtime/build.h"
#include "runtime/state.h"

namespace metalloid {

backend::KernelSource detail::SourceState::kernel(
    std::string_view name, const Constants& overrides) const {
  Constants merged = constants;
  // Of two values for one constant, the one given by name would be taken.
  if (!constants.empty() && !overrides.empty()) {
    for (const msl::FunctionConstant& each : module->function_constants()) {
      if (overrides.contains(std::to_string(each.index))) {
        merged.erase(each.name);
      }
    }
  }
  for (const auto& [key, value] : overrides) {
    merged.insert_or_assign(key, value);
  }
  auto [entry, bitcode] = module->kernel(name, merged);
  return {.module = module,
          .entry = std::move(entry),
          .bitcode = std::move(bitcode),
          .constants = std::move(merged),
          .math = math,
          .text = text,
          .is_unchecked = is_unchecked};
}

std::vector<std::string> detail::included_files(const Source& source) {
  std::vector<std::string> paths;
  for (const msl::PathLookup& lookup :
       *Access::state(source)->module->input().lookups) {
    if (lookup.kind == msl::PathLookup::Kind::file) {
      paths.push_back(lookup.path);
    }
  }
  return paths;
}

Source Source::from_text(std::string_view text, CompileOptions options) {
  auto module = std::make_shared<const msl::Module>(text, options);
  return Source(std::make_shared<const detail::SourceState>(detail::SourceState{
      std::move(module), std::move(options.constants), options.math,
      std::make_shared<const backend::SourceText>(
          backend::SourceText{as_utf8(options.file_name), as_utf8(text)}),
      options.unchecked ||
          environment_variable("METALLOID_UNCHECKED") == "1"}));
}

Source Source::from_file(const std::string& path, CompileOptions options) {
  const auto text = read_file(path, msl::max_source_bytes);
  if (!text) {
    throw ArgumentError(
        formatted("[load] Cannot read '{}': {}. Give the path of an MSL file.",
                  path, describe_errno(errno)));
  }
  options.file_name = path;
  return from_text(*text, std::move(options));
}

const std::vector<std::string>& Source::names() const {
  return state_->module->names();
}

std::string Source::translate(std::string_view kernel, Target target) const {
  namespace cpu = backend::cpu;
  namespace cuda = backend::cuda;
  const backend::KernelSource source = state_->kernel(kernel);
  switch (target) {
    case Target::cpu:
      return cpu::translate(source);
    case Target::cuda:
      return cuda::translate(source, cuda::likeliest_variant(source.entry));
    case Target::metal:
      break;
  }
  return state_->module->for_metal(kernel, source.constants, {});
}

std::string Source::compile_cubin(std::string_view kernel,
                                  int architecture) const {
  const backend::KernelSource source = state_->kernel(kernel);
  const backend::cuda::CubinCompiler compiler(architecture);
  return backend::cuda::cubin_in(detail::build_binary(
      compiler, source, compiler.likeliest_variant(source.entry)));
}

}  // namespace metalloid
