#include "check/compiler.h"

#include "backend/cpu/machine.h"

namespace metalloid::check {

std::string Compiler::identity() const {
  return "checked " + backend::cpu::processor_identity();
}

backend::Variant Compiler::likeliest_variant(const msl::Entry&) const {
  return {};
}

backend::Binary Compiler::compile(const backend::KernelSource& source,
                                  const backend::Variant& /*variant*/) const {
  return source.generate({.machine = msl::Job::Machine::checker});
}

}  // namespace metalloid::check
