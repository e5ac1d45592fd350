#include "msl/loops/control.h"

#include <algorithm>

#include "base/format.h"

namespace metalloid::msl::loops {
namespace {

using Kind = Step::Kind;

bool can_lose_threads(const Step& tree, bool by_any_jump) {
  bool found = false;
  for_each_step(tree, [&](const Step& step) {
    found = found || (step.facts.returns && !step.is_uniform) ||
            (by_any_jump &&
             (step.kind == Kind::leave || step.kind == Kind::next_turn));
  });
  return found;
}

/// Where threads pass a branch or loop unalike, a mask `__on<n>` holds those
/// that are in it. Once it is empty, the group goes to the label `__end<n>`.
class ControlWriter {
 public:
  ControlWriter(const Body& body, RegionWriter& regions)
      : body_(body), regions_(regions) {}

  Nodes kernel() {
    const Nodes statements = block(body_.root);
    return code(
        body_.is_whole
            ? "$ const ::__rt::Crew __crew = ::__rt::current_crew(); $"
            : "$ const ::__rt::Crew __crew = ::__rt::current_crew();"
              " ::__rt::Mask __on0(__crew); ::__rt::Flags __stays, __takes;"
              " $ __end0:;",
        {body_.preamble, statements});
  }

 private:
  struct Loop {
    const Step* step;

    /// How many masks were open outside it.
    size_t outer_masks;
  };

  std::string mask() const { return formatted("__on{}", masks_.back()); }

  Nodes skip_if_empty() const {
    return code(formatted("if (!__on{0}.any()) goto __end{0};", masks_.back()));
  }

  /// Takes some threads out of the masks from `first` up to the innermost.
  Nodes remove_from_outer_masks(std::string_view threads, size_t first) const {
    std::string text;
    for (size_t index = first; index + 1 < masks_.size(); ++index) {
      text += formatted("__on{}.remove({});", masks_[index], threads);
    }
    return code(text);
  }

  Nodes region(std::vector<const Step*>& pending, bool is_last) {
    const std::vector<const Step*> steps = std::exchange(pending, {});
    const bool returns =
        !is_last && std::ranges::any_of(steps, [](const Step* step) {
          return step->facts.returns;
        });
    Nodes nodes = regions_.region(steps,
                                  masks_.size() == 1 && !has_lost_threads_
                                      ? "::__rt::Everyone()"
                                      : mask(),
                                  returns);
    if (returns) {
      has_lost_threads_ = true;
      append(nodes,
             code(formatted("{{ const ::__rt::Mask __gone = "
                            "{0}.without({0}.where(__stays));"
                            " {0}.remove(__gone); $ }} $",
                            mask()),
                  {remove_from_outer_masks("__gone", 0), skip_if_empty()}));
    }
    return nodes;
  }

  Nodes block(const Step& block) {
    Nodes nodes;
    std::vector<const Step*> pending;
    for (const Step& step : block.children) {
      if (step.region) {
        pending.push_back(&step);
      }
      if (step.region && step.kind != Kind::branch) {
        continue;
      }
      if (!step.is_hoisted) {
        append(nodes, region(pending, false));
      }
      append(nodes, for_group(step));
    }
    append(nodes, region(pending, &block == &body_.root));
    Nodes braces;
    braces.push_back(group_of(Group::braces, std::move(nodes)));
    return braces;
  }

  Nodes for_group(const Step& step) {
    switch (step.kind) {
      case Kind::work:
      case Kind::definition:
        return regions_.shared(step);
      case Kind::exchange:
        return code(
            formatted("::__rt::exchange({}, {});", mask(),
                      RegionWriter::array_of(*step.facts.mentioned.at(0))));
      case Kind::block:
        return block(step);
      case Kind::branch:
        return step.is_uniform ? uniform_branch(step) : masked_branch(step);
      case Kind::loop:
        return loop(step);
      case Kind::leave:
      case Kind::next_turn:
        return jump(step);
      case Kind::group_barrier:
      case Kind::simd_barrier:
        break;
    }
    return {};
  }

  Nodes uniform_branch(const Step& step) {
    Nodes nodes = code(step.is_constexpr ? "if constexpr ($) $" : "if ($) $",
                       {regions_.condition_of(step), block(step.children[0])});
    if (step.children.size() > 1) {
      append(nodes, code("else $", {block(step.children[1])}));
    }
    return nodes;
  }

  Nodes masked_block(const Step& step) {
    masks_.push_back(step.order);
    const Nodes nodes = block(step);
    masks_.pop_back();
    return code(formatted("if (__on{0}.any()) {{ $ __end{0}:; }}", step.order),
                {nodes});
  }

  Nodes masked_branch(const Step& step) {
    const size_t taken = step.children[0].order;
    Nodes nodes = code(
        formatted("::__rt::Mask __on{} = {}.where(__takes);", taken, mask()));
    if (step.children.size() > 1) {
      append(nodes, code(formatted("::__rt::Mask __on{} = {}.without(__on{});",
                                   step.children[1].order, mask(), taken)));
    }
    for (const Step& arm : step.children) {
      append(nodes, masked_block(arm));
    }
    return code(
        "{ $ } $",
        {nodes, can_lose_threads(step, true) ? skip_if_empty() : Nodes()});
  }

  Nodes loop(const Step& step) {
    const bool returns = can_lose_threads(step, false);
    has_lost_threads_ = has_lost_threads_ || returns;
    loops_.push_back({&step, masks_.size()});
    Nodes nodes;
    if (step.is_uniform) {
      nodes = code(formatted("for (;;) {{ $ __next{}:; $ }}", step.order),
                   {block(step.children[0]), block(step.children[1])});
    } else {
      const std::string outer = mask();
      masks_.push_back(step.order);
      nodes = code(
          formatted("{{ ::__rt::Mask __on{0} = {1}; for (;;) {{"
                    " ::__rt::Mask __on{2} = __on{0}; $ $ $ }} __end{0}:; }}",
                    step.order, outer, step.children[0].order),
          {masked_block(step.children[0]), skip_if_empty(),
           block(step.children[1])});
      masks_.pop_back();
      append(nodes, returns ? skip_if_empty() : Nodes());
    }
    loops_.pop_back();
    return nodes;
  }

  Nodes jump(const Step& step) const {
    const Loop& loop = loops_.back();
    const bool leaves = step.kind == Kind::leave;
    if (loop.step->is_uniform) {
      return code(leaves ? "break;"
                         : formatted("goto __next{};", loop.step->order));
    }
    return code(
        formatted("$ goto __end{};", masks_.back()),
        {remove_from_outer_masks(mask(), loop.outer_masks + (leaves ? 0 : 1))});
  }

  const Body& body_;
  RegionWriter& regions_;
  std::vector<size_t> masks_ = {0};
  std::vector<Loop> loops_;

  /// Whether some thread may have returned by this point.
  bool has_lost_threads_ = false;
};

}  // namespace

Nodes write_control(const Body& body, RegionWriter& regions) {
  return ControlWriter(body, regions).kernel();
}

}  // namespace metalloid::msl::loops
