#pragma once

#include "arrays/array_import.h"

/// A framework has to know what a kernel does to its arrays. These find, at
/// little cost, the calls that need more than a new version of each tensor.
namespace metalloid::python {

/// Sees the values of one call, which need not be arrays.
class Recorders {
 public:
  void see(nb::handle value);

  /// Whether PyTorch is tracing or transforming the call, so that its tensors
  /// may have no memory.
  bool is_traced() const;

  /// The metalloid._frameworks.Framework that has to make the call. Null if
  /// none has.
  nb::object chosen() const;

 private:
  bool has_mlx_ = false;
  bool has_torch_ = false;
  bool has_gradient_ = false;
  bool has_own_dispatch_ = false;
};

/// Tells autograd that these tensors have changed.
void bump_versions(const nb::list& tensors);

/// The metalloid._frameworks.Framework of that name.
nb::object framework_named(const char* name);

}  // namespace metalloid::python
