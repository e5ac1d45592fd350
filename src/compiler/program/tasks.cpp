#include "compiler/program/tasks.h"

#include "compiler/check/pipeline.h"
#include "compiler/cpu/pipeline.h"
#include "compiler/cuda/pipeline.h"
#include "compiler/frontend/code_fingerprint.h"
#include "compiler/frontend/frontend.h"
#include "compiler/frontend/textures/resource_values.h"
#include "compiler/metal/text.h"
#include "compiler/passes/pipeline.h"
#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

using msl::wire::Reader;

/// The arguments that the tasks on one kernel of a source start with.
struct NamedKernel {
  explicit NamedKernel(Reader& request)
      : input(request.next<msl::SourceInput>()),
        name(request.next<std::string>()),
        constants(request.next<Constants>()) {}

  msl::SourceInput input;
  std::string name;
  Constants constants;
};

std::string outline_task(Reader& request) {
  const auto input = request.next<msl::SourceInput>();
  msl::Outline outline = outline_of(input);
  outline.code_fingerprint = code_fingerprint_of(input);
  return msl::wire::encode(outline);
}

std::string kernel_task(Reader& request) {
  const NamedKernel named(request);
  Kernel kernel = emit_kernel(named.input, named.name, named.constants);
  make_neutral(kernel);
  check_texture_atomics(kernel);
  return msl::wire::encode(kernel.entry, bitcode_of(kernel));
}

std::string generate_task(Reader& request) {
  auto entry = request.next<msl::Entry>();
  const auto bitcode = request.next<std::string>();
  const auto job = request.next<msl::Job>();
  Kernel kernel = read_kernel(std::move(entry), bitcode);
  if (job.machine == msl::Job::Machine::cuda) {
    return cuda::generate(kernel, job);
  }
  return cpu::generate(kernel, job);
}

}  // namespace

std::string perform_task(Reader& request) {
  switch (request.next<msl::Task>()) {
    case msl::Task::outline:
      return outline_task(request);
    case msl::Task::kernel:
      return kernel_task(request);
    case msl::Task::generate:
      return generate_task(request);
    case msl::Task::generate_checked: {
      const NamedKernel named(request);
      return check::generate(named.input, named.name, named.constants,
                             request.next<msl::Job>());
    }
    case msl::Task::metal_text:
      break;
  }
  const NamedKernel named(request);
  return metal::text_for(named.input, named.name, named.constants,
                         request.next<msl::MetalRequest>());
}

}  // namespace metalloid::compiler
