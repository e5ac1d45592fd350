// Any source is refused or scanned, and its kernels are refused or lowered.
#include <array>

#include "base/embedded.h"
#include "fuzz/harness.h"
#include "fuzz/sandbox.h"
#include "metalloid/error.h"
#include "msl/library_index.h"
#include "msl/module.h"

namespace metalloid {
namespace {

bool is_library_indexed = false;
CompileOptions options;

template <class Step>
void allowing_refusal(const Step& step) {
  try {
    step();
  } catch (const CompileError&) {
    return;
  } catch (const ArgumentError&) {
    return;
  }
}

void lower(const msl::Module& module, const std::string& name) {
  using Form = msl::MetalRequest::Form;
  msl::MetalRequest request;
  request.parameters.resize(module.entry(name).parameters.size());
  Constants constants;
  for (const msl::FunctionConstant& constant : module.function_constants()) {
    if (constant.index == 0) {
      constants[constant.name] = {1};
    }
  }
  module.lower(name, constants, Target::cpu);
  module.lower(name, constants, Target::cuda);
  module.lower_to_loops(name, constants);
  for (const Form form : {Form::alone, Form::probe, Form::rewritten}) {
    request.form = form;
    module.for_metal(name, request);
  }
}

}  // namespace

std::span<const EmbeddedFile> whole_prelude();

/// Copying out the library would take nearly all of each input's time, so
/// after its names are indexed it is empty.
std::span<const EmbeddedFile> prelude_files() {
  static constexpr std::array<EmbeddedFile, 1> empty{{{"metal/stdlib.h", ""}}};
  return is_library_indexed ? empty : whole_prelude();
}

std::string_view msl::built_library_index() { return {}; }

void fuzz::set_up() {
  msl::library_index();
  is_library_indexed = true;
  // The index has made the library of safe math, which is kept.
  options = {.math = Math::fast, .file_name = make_sandbox()};
}

void fuzz::try_input(std::string_view bytes) {
  // A #warning would be printed each time. The preprocessor's target has them.
  if (bytes.find("warning") != std::string_view::npos) {
    return;
  }
  const Confinement confinement;
  allowing_refusal([&] {
    const msl::Module module(bytes, options);
    module.preprocessed_text();
    if (!module.names().empty()) {
      lower(module, module.names().back());
    }
  });
}

}  // namespace metalloid
