#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "msl/program.h"

namespace metalloid::msl {

/// The declarations that some code can reach. Names are followed without
/// regard to scope or overloads, so it may hold too much, and never too little.
class Reach {
 public:
  enum class Of : uint8_t {
    /// Methods are followed one by one, and kernels only where they are called.
    source,
    /// Classes are kept whole.
    library,
  };

  Reach(const Program& program, Of subject);

  void add(const Declaration& declaration);

  /// Adds what the user's code names.
  void add_mentions(NodeSpan nodes) { visit(nodes, false); }

  /// Follows names until nothing new is found.
  void close();

  bool holds(const Declaration& declaration) const {
    return kept_.contains(&declaration);
  }

  /// Everything held, members included, in the order found.
  const std::vector<const Declaration*>& all() const { return order_; }

  /// Whether reached code has this identifier anywhere.
  bool names(std::string_view name) const { return mentioned_.contains(name); }

 private:
  void visit(NodeSpan nodes, bool sees_internals);
  void follow(NodeSpan nodes, size_t index, bool sees_internals);
  void expand(const Declaration& declaration);
  bool could_be_called(const Declaration& operator_function) const;
  bool is_type_in_use(std::string_view name) const;

  const Program& program_;
  Of subject_;
  std::unordered_set<const Declaration*> kept_;
  std::vector<const Declaration*> order_;
  size_t expanded_ = 0;

  /// For each name, a bit for each way of using it that has been followed.
  std::unordered_map<std::string_view, uint32_t> mentioned_;
  std::unordered_multimap<std::string_view, const Declaration*>
      waiting_methods_;
};

}  // namespace metalloid::msl
