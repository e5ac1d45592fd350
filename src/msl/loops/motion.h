#pragma once

#include <optional>
#include <unordered_map>

#include "msl/loops/body.h"

namespace metalloid::msl::loops {

/// How values change from a thread to its neighbour on x.
class Motion {
 public:
  explicit Motion(const Body& body);

  /// Proved: it does not change, and can be evaluated ahead of its region.
  bool is_still(NodeSpan expression) const;

  /// Proved while positions are under 2^31: it is the position, or a copy.
  bool is_position(NodeSpan expression) const;

  /// Proved: so many of its subscripts stay within an argument or an array.
  size_t bounded_subscripts(const Node& name) const {
    return known_at(name).bounded_subscripts;
  }

  /// A guess at the change. No result may depend on it.
  std::optional<int64_t> stride_of(NodeSpan expression) const;

 private:
  struct Known {
    bool is_still = false;
    bool is_position = false;
    std::optional<int64_t> stride;
    size_t bounded_subscripts = 0;
  };

  Known known_of(const Variable& variable) const;
  Known known_at(const Node& node) const;
  bool points_within_bounds(NodeSpan value) const;
  bool names_only_still(NodeSpan nodes) const;
  bool names_no_motion(NodeSpan nodes) const;
  std::optional<int64_t> stride_of_product(NodeSpan term) const;
  std::optional<int64_t> stride_of_factor(NodeSpan factor) const;

  const Body& body_;
  std::unordered_map<const Variable*, Known> known_;
};

}  // namespace metalloid::msl::loops
