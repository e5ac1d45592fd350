#pragma once

#include <span>

#include "msl/loops/hints.h"

namespace metalloid::msl::loops {

/// Writes the code of single steps, and of loops over threads.
class RegionWriter {
 public:
  explicit RegionWriter(const Body& body) : body_(body), motion_(body) {}

  /// A uniform statement, for the whole group.
  Nodes shared(const Step& step) const;
  Nodes condition_of(const Step& branch) const;

  /// The arrays that the steps need, then their loop over `threads`. A thread
  /// that returns clears its flag in `__stays`, if `notes_returns`. A branch's
  /// condition goes to `__takes`. Throws Obstacle for one loop too many.
  Nodes region(std::span<const Step* const> steps, std::string_view threads,
               bool notes_returns);

  /// The array of a stored variable.
  static std::string array_of(const Variable& variable);

  size_t loop_count() const { return loop_count_; }
  bool has_hints() const { return hints_.moves_subscripts(); }
  std::optional<Location> first_guard() const { return first_guard_; }

 private:
  using Variables = std::vector<const Variable*>;

  Nodes lowered(Statement statement, const Step& step) const;
  Nodes shape_check(const Step& step) const;
  Nodes bindings(Variables needed, size_t before, bool is_for_types) const;
  Nodes array_for(const Variable& variable) const;
  Nodes construction(const Variable& variable, NodeSpan declaration) const;
  Statement for_thread(const Statement& statement, bool notes_returns);

  const Body& body_;
  Motion motion_;
  Hints hints_{body_, motion_};
  size_t loop_count_ = 0;
  std::optional<Location> first_guard_;
};

}  // namespace metalloid::msl::loops
