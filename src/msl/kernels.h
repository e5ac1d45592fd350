#pragma once

#include <string>
#include <vector>

#include "msl/entry.h"
#include "msl/program.h"

namespace metalloid::msl {

/// A kernel that the host can ask for.
struct KernelSite {
  std::string name;

  /// The function or instantiation that gives it the name.
  const Item* item = nullptr;

  /// `f` or `f<float>`, as it is written there.
  NodeSpan reference() const;
};

/// In source order. Throws Fault for a name that is given twice.
std::vector<KernelSite> find_kernels(const Program& program);

/// The function whose body the kernel runs.
const Declaration& definition_of(const KernelSite& site,
                                 const Program& program);

/// Throws Fault for a parameter that no launch could supply.
std::vector<EntryParameter> parameters_of(const Declaration& definition,
                                          const Program& program);

}  // namespace metalloid::msl
