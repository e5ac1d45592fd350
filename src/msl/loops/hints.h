#pragma once

#include "msl/loops/motion.h"

namespace metalloid::msl::loops {

/// Tells the compiler which subscripts move with the thread, and which atomics
/// no other CPU thread can reach.
class Hints {
 public:
  Hints(const Body& body, const Motion& motion)
      : body_(body), motion_(motion) {}

  /// The nodes must be the body's own, since their names are looked up there.
  Nodes add_to(NodeSpan nodes);

  bool moves_subscripts() const { return moves_subscripts_; }

 private:
  const Body& body_;
  const Motion& motion_;
  bool moves_subscripts_ = false;
};

}  // namespace metalloid::msl::loops
