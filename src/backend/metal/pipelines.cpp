#include "backend/metal/pipelines.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "backend/metal/backend.h"
#include "base/format.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::backend::metal {
namespace {

using Form = msl::MetalRequest::Form;

constexpr std::string_view version_macro = "__METAL_VERSION__";
constexpr std::array<uint64_t, 9> known_versions = {200, 210, 220, 230, 240,
                                                    300, 310, 320, 400};

// In the order of DType. A scalar's vectors follow it.
constexpr std::array data_types = {
    DataTypeBool,   DataTypeChar, DataTypeUChar,  DataTypeShort,
    DataTypeUShort, DataTypeInt,  DataTypeUInt,   DataTypeLong,
    DataTypeULong,  DataTypeHalf, DataTypeBFloat, DataTypeFloat};

bool is_macos_14() {
  return !send(new_instance("MTLCompileOptions").get(), responds_to,
               System::get().selector(set_math_mode.selector));
}

/// The version that we have read the source as, so that both compilers see the
/// same code. Only an attribute of MSL 4.0 raises it.
uint64_t version_for(const KernelSource& source, Id device) {
  const uint64_t newest = is_macos_14() ? 310
                          : send(device, supports_family, GPUFamilyMetal4)
                              ? 400
                              : 320;
  const auto& defines = source.module->input().defines;
  const auto defined = defines.find(std::string(version_macro));
  const std::string text = defined != defines.end() ? defined->second : "320";
  const uint64_t version = parse_unsigned(text).value_or(0);
  if (version > newest ||
      !std::ranges::binary_search(known_versions, version)) {
    throw CompileError(formatted(
        "[compile] '{}' is read with {} as {}, but this system compiles only "
        "the versions from {} to {}. Remove that define.",
        source.entry.name, version_macro, text, known_versions.front(),
        newest));
  }
  return source.entry.required_group_size[0] != 0 ? newest : version;
}

/// Both math switches are set, since each defaults to fast.
Object compile_options(Math math, uint64_t version) {
  Object options = new_instance("MTLCompileOptions");
  send(options.get(), set_language_version,
       version / 100 << 16 | version / 10 % 10);
  if (is_macos_14()) {
    // It has one switch for both, and no relaxed mode.
    send(options.get(), set_fast_math, math == Math::fast);
    return options;
  }
  send(options.get(), set_math_mode,
       math == Math::safe      ? MathModeSafe
       : math == Math::relaxed ? MathModeRelaxed
                               : MathModeFast);
  send(options.get(), set_math_functions,
       math == Math::fast ? MathFloatingPointFunctionsFast
                          : MathFloatingPointFunctionsPrecise);
  return options;
}

void set_value(Id values, const msl::FunctionConstant& constant,
               const Numbers& numbers) {
  alignas(32) std::array<std::byte, 32> bytes{};
  bool fits =
      constant.dtype <= DType::float32 && numbers.size() == constant.components;
  for (size_t i = 0; fits && i < numbers.size(); ++i) {
    fits = detail::store_number(numbers[i], constant.dtype,
                                &bytes.at(i * size_bytes(constant.dtype)));
  }
  if (!fits) {
    throw ArgumentError(formatted(
        "[compile] Function constant '{}' cannot be given this value on Metal. "
        "Declare it with a scalar or vector type that holds the value.",
        constant.name));
  }
  send(values, set_constant, bytes.data(),
       data_types.at(static_cast<size_t>(constant.dtype)) + numbers.size() - 1,
       constant.index);
}

Object constant_values(const KernelSource& source) {
  Object values = new_instance("MTLFunctionConstantValues");
  for (const auto& constant : source.module->function_constants()) {
    auto given = source.constants.find(constant.name);
    if (given == source.constants.end()) {
      given = source.constants.find(std::to_string(constant.index));
    }
    if (given != source.constants.end()) {
      set_value(values.get(), constant, given->second);
    }
  }
  return values;
}

/// The number in the first parentheses after these words; 0 without them.
uint64_t figure_after(const std::string& text, std::string_view words) {
  const size_t open = text.find('(', text.find(words));
  return open == std::string::npos
             ? 0
             : std::strtoull(&text[open + 1], nullptr, 10);
}

[[noreturn]] void throw_refusal(const KernelSource& source, Id error) {
  std::string log = description_of(error);
  const uint64_t used = figure_after(log, "Threadgroup memory size");
  const uint64_t limit = figure_after(log, "threadgroup memory allowed");
  if (used != 0 && limit != 0) {
    throw LaunchError(
        formatted("[compile] '{}' needs {} of threadgroup memory, but the "
                  "limit of Metal is {}. Use smaller tiles.",
                  source.entry.name, count_of(used, "byte"),
                  with_commas(limit)),
        used, limit);
  }
  constexpr std::string_view unnamed = "program_source";
  const std::string& file = source.module->file_name();
  for (size_t at = 0; (at = log.find(unnamed, at)) != std::string::npos;
       at += file.size()) {
    log.replace(at, unnamed.size(), file);
  }
  throw CompileError(formatted("[compile] Metal cannot compile '{}':\n{}",
                               source.entry.name, log));
}

}  // namespace

std::shared_ptr<const msl::Module> as_this_system_reads(
    std::shared_ptr<const msl::Module> module) {
  const AutoreleasePool pool;
  const msl::SourceInput& input = module->input();
  CompileOptions options = {.include_dirs = input.include_dirs,
                            .defines = input.defines,
                            .math = input.math,
                            .file_name = input.file_name};
  return is_macos_14() && options.defines.emplace(version_macro, "310").second
             ? std::make_shared<const msl::Module>(input.text, options)
             : std::move(module);
}

Object Pipelines::compile(const KernelSource& source,
                          const std::string& text) const {
  Id string = string_of(text);
  if (string == nullptr) {
    throw CompileError(formatted(
        "[compile] The source of '{}' is not UTF-8, which Metal needs. Save it "
        "in that encoding.",
        source.entry.name));
  }
  // An error beside a library holds only warnings.
  Id error = nullptr;
  Object library = adopted(send(
      device_.get(), new_library, string,
      compile_options(source.math, version_for(source, device_.get())).get(),
      &error));
  if (!library) {
    throw_refusal(source, error);
  }
  return library;
}

Object Pipelines::library_of(const KernelSource& source,
                             const msl::MetalRequest& request) {
  const msl::Module& module = *source.module;
  const std::string text =
      module.for_metal(source.entry.name, source.constants, request);
  if (request.form != Form::whole) {
    return compile(source, text);
  }
  const Object whole =
      libraries_.get(Hasher()
                         .add(text)
                         .add(static_cast<uint64_t>(source.math))
                         .add(version_for(source, device_.get()))
                         .hex(),
                     [&]() -> Object {
                       try {
                         return compile(source, text);
                       } catch (const CompileError&) {
                         // The cause may be another kernel, with 64-bit
                         // built-ins for one. If it is not, the next compile
                         // reports it.
                         return nullptr;
                       }
                     });
  return whole ? whole : library_of(source, {Form::alone});
}

Object Pipelines::make(const KernelSource& source,
                       const msl::MetalRequest& request,
                       uint64_t launch_bound) {
  const AutoreleasePool pool;
  const Object library = library_of(source, request);
  const std::string name = request.form != Form::rewritten
                               ? source.entry.name
                               : std::string(msl::metal_entry_name);
  Id error = nullptr;
  const Object function =
      adopted(send(library.get(), new_function, string_of(name),
                   constant_values(source).get(), &error));
  if (!function) {
    throw_refusal(source, error);
  }
  const Object descriptor = new_instance("MTLComputePipelineDescriptor");
  send(descriptor.get(), set_compute_function, function.get());
  if (launch_bound != 0) {
    send(descriptor.get(), set_max_total_threads, launch_bound);
  }
  Object pipeline = adopted(send(device_.get(), new_pipeline, descriptor.get(),
                                 PipelineOptionNone, nullptr, &error));
  if (!pipeline) {
    throw_refusal(source, error);
  }
  return pipeline;
}

}  // namespace metalloid::backend::metal
