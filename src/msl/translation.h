#pragma once

#include <string>

#include "msl/effects.h"
#include "msl/kernels.h"
#include "msl/lower/context.h"
#include "msl/module.h"
#include "msl/reach.h"

namespace metalloid::msl {

/// One kernel, with all that it reaches. Throws Fault where that cannot be
/// translated.
class Translation {
 public:
  Translation(const Program& source, const KernelSite& site);

  Entry entry() const;

  /// See Module::lower.
  std::string text(const Constants& constants, Target target, Math math) const;

  LoopForm loop_form(const Constants& constants, Math math) const;

 private:
  Context context_for(const Constants& constants, Target target,
                      Math math) const;
  std::string text_in(const Context& context) const;
  Nodes entry_declarations() const;
  Nodes group_limit() const;

  const Program& source_;
  const KernelSite& site_;
  const Declaration& definition_;
  Reach reach_;
  EffectTable effects_;
};

}  // namespace metalloid::msl
