// Libraries, functions and pipelines: Apple's compiler, played by ours.
#include <algorithm>
#include <cstring>

#include "base/format.h"
#include "compiler/resources.h"
#include "metal/double/objects.h"
#include "runtime/kernel_state.h"
#include "support/data.h"

namespace metal_double {
namespace {

namespace ml = metalloid;
using ml::detail::Access;

/// As `__METAL_VERSION__` has it.
int64_t newest_version() {
  return controls().is_macos_14 ? 310 : controls().is_macos_26 ? 400 : 320;
}

struct Options : Object {
  int64_t version = newest_version();
  int64_t math_mode = -1;
  int64_t math_functions = -1;
  int64_t fast_math = -1;
};

struct Library : Lasting {
  std::optional<ml::Source> source;
};

struct ConstantValues : Object {
  ml::Constants constants;
};

struct Function : Object {
  ml::backend::KernelSource source;
};

struct Descriptor : Object {
  std::shared_ptr<Function> function;
  uint64_t max_group_size = 0;
};

/// Gives nil and an NSError for what the body throws.
template <class Body>
Id reporting(Id* error, const Body& body) {
  try {
    return body();
  } catch (const std::exception& cause) {
    *error = new_failure(cause.what());
    return 0;
  }
}

void reject(const std::string& place, const std::string& why) {
  throw std::runtime_error(place + ": error: " + why);
}

void check_entry(const ml::msl::Entry& entry) {
  if (entry.traits.uses_double) {
    reject("program_source", "'double' is not supported in Metal");
  }
  for (const auto& parameter : entry.parameters) {
    if (!parameter.built_in && !is_resource(parameter) &&
        parameter.index >= buffer_slots) {
      reject(parameter.place,
             "'buffer' attribute parameter is out of bounds: must be between "
             "0 and 30");
    }
    if (parameter.built_in && parameter.type.dtype == ml::DType::uint64) {
      reject(parameter.place, "type 'ulong' is not valid for this attribute");
    }
  }
}

/// One faulty kernel fails the whole library.
void check_library(const ml::msl::Module& module) {
  for (const std::string& name : module.names()) {
    try {
      check_entry(module.kernel(name, {}).entry);
    } catch (const ml::ArgumentError&) {
      // It needs function constants, and is checked when it has them.
      continue;
    }
  }
}

Id new_library(Gpu& /*gpu*/, Arguments& in) {
  const std::string& text = get<String>(in.next()).text;
  const Options& options = get<Options>(in.next());
  return reporting(in.next<Id*>(), [&] {
    if (!controls().library_failure.empty()) {
      throw std::runtime_error(controls().library_failure);
    }
    // As on a Mac, math is fast unless it is switched off.
    const bool is_fast = options.fast_math != 0 &&
                         (options.math_functions != 1 || options.math_mode < 0);
    const ml::Source source = ml::Source::from_text(
        text,
        {.defines = {{"__METAL_VERSION__", std::to_string(options.version)}},
         .math = is_fast                  ? ml::Math::fast
                 : options.math_mode == 1 ? ml::Math::relaxed
                                          : ml::Math::safe,
         .file_name = "program_source"});
    check_library(*Access::state(source)->module);
    controls().last_source = text;
    controls().last_language_version = options.version;
    controls().last_math_mode = options.math_mode;
    controls().last_math_functions = options.math_functions;
    controls().last_fast_math = options.fast_math;
    auto& library = make<Library>();
    library.source = source;
    return library.id;
  });
}

template <class T>
ml::Number element(const void* bytes, uint64_t index) {
  return static_cast<const T*>(bytes)[index];
}

template <float (*decode)(uint16_t)>
ml::Number narrow_float(const void* bytes, uint64_t index) {
  return decode(static_cast<const uint16_t*>(bytes)[index]);
}

void set_constant(ConstantValues& values, Arguments& in) {
  using Reader = ml::Number (*)(const void*, uint64_t);
  // By the MTLDataType of the scalar, which its three vectors follow.
  const std::map<uint64_t, Reader> readers = {
      {3, element<float>},     {16, narrow_float<ml::test::from_half>},
      {29, element<int32_t>},  {33, element<uint32_t>},
      {37, element<int16_t>},  {41, element<uint16_t>},
      {45, element<int8_t>},   {49, element<uint8_t>},
      {53, element<bool>},     {81, element<int64_t>},
      {85, element<uint64_t>}, {121, narrow_float<ml::test::from_bfloat>}};
  const void* bytes = in.next<const void*>();
  const uint64_t type = in.next();
  ml::Numbers& numbers = values.constants[std::to_string(in.next())];
  for (const auto& [scalar, read] : readers) {
    for (uint64_t i = 0; type - scalar < 4 && i <= type - scalar; ++i) {
      numbers.push_back(read(bytes, i));
    }
  }
  require(!numbers.empty(), "a constant needs a known data type");
}

Id new_function(Library& library, Arguments& in) {
  const std::string& name = get<String>(in.next()).text;
  const ml::Constants& constants = get<ConstantValues>(in.next()).constants;
  return reporting(in.next<Id*>(), [&] {
    auto source = Access::state(*library.source)->kernel(name, constants);
    check_entry(source.entry);
    auto& function = make<Function>();
    function.source = std::move(source);
    return function.id;
  });
}

void check_memory(const ml::detail::KernelState& kernel) {
  if (kernel.facts.static_memory_bytes > threadgroup_memory_bytes) {
    throw std::runtime_error(ml::formatted(
        "Threadgroup memory size ({}) exceeds the maximum threadgroup memory "
        "allowed ({})",
        kernel.facts.static_memory_bytes, threadgroup_memory_bytes));
  }
}

Id new_pipeline(Gpu& /*gpu*/, Arguments& in) {
  const Descriptor& descriptor = get<Descriptor>(in.next());
  require(in.next() == 0 && in.next() == 0, "there is no reflection here");
  require(descriptor.function != nullptr, "a pipeline needs a function");
  return reporting(in.next<Id*>(), [&] {
    const auto kernel = std::make_shared<ml::detail::KernelState>(
        Access::state(ml::Device::open("cpu")), descriptor.function->source);
    check_memory(*kernel);
    const uint64_t asked = std::max(descriptor.max_group_size,
                                    kernel->source.entry.max_group_size);
    auto& pipeline = make<Pipeline>();
    pipeline.kernel = Access::handle<ml::Kernel>(kernel);
    pipeline.max_group_size = asked != 0 ? asked : controls().pipeline_limit;
    return pipeline.id;
  });
}

}  // namespace

void add_compiler_methods() {
  add_class("MTLCompileOptions", [] { return make<Options>().id; });
  method<Options>("setLanguageVersion:", [](auto& self, Arguments& in) {
    const auto version = in.next<int64_t>();
    self.version = (version >> 16) * 100 + (version & 0xffff) * 10;
    require(self.version >= 200 && self.version <= newest_version(),
            "the language version must be one that the system has");
  });
  method<Options>("setMathMode:", [](auto& self, Arguments& in) {
    self.math_mode = in.next<int64_t>();
  });
  method<Options>("setMathFloatingPointFunctions:",
                  [](auto& self, Arguments& in) {
                    self.math_functions = in.next<int64_t>();
                  });
  method<Options>("setFastMathEnabled:", [](auto& self, Arguments& in) {
    self.fast_math = in.next<int>() & 0xff;
  });
  method<Gpu>("newLibraryWithSource:options:error:", new_library);

  add_class("MTLFunctionConstantValues",
            [] { return make<ConstantValues>().id; });
  method<ConstantValues>("setConstantValue:type:atIndex:", set_constant);
  method<Library>("newFunctionWithName:constantValues:error:", new_function);

  add_class("MTLComputePipelineDescriptor",
            [] { return make<Descriptor>().id; });
  method<Descriptor>("setComputeFunction:", [](auto& self, Arguments& in) {
    self.function = hold<Function>(in.next());
  });
  method<Descriptor>(
      "setMaxTotalThreadsPerThreadgroup:",
      [](auto& self, Arguments& in) { self.max_group_size = in.next(); });
  method<Gpu>("newComputePipelineStateWithDescriptor:options:reflection:error:",
              new_pipeline);
  method<Pipeline>("maxTotalThreadsPerThreadgroup",
                   [](auto& self, auto&) { return self.max_group_size; });
  method<Pipeline>("threadExecutionWidth", [](auto&, auto&) { return 32; });
  method<Pipeline>("staticThreadgroupMemoryLength", [](auto& self, auto&) {
    return self.kernel->static_threadgroup_memory_bytes();
  });
}

}  // namespace metal_double
