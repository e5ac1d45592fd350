// Each lane's chain of open branches and loops, from which the host tells which
// lanes are active together. See ../README.md.
#pragma once

namespace __rt {

class Flow {
 public:
  constexpr explicit Flow(Exit) {
    if (uses_fibers && !__builtin_is_constant_evaluated()) {
      open();
    }
  }
  constexpr ~Flow() {
    if (uses_fibers && !__builtin_is_constant_evaluated()) {
      lane_->link = link_.parent;
    }
  }
  Flow(const Flow&) = delete;

  constexpr bool branch(bool condition) {
    go_to(condition ? 1 : 2);
    return condition;
  }

  // The chains say which lanes have left, so these have nothing to do.
  constexpr bool stay(bool condition) { return condition; }
  constexpr void arrive() {}

  constexpr void go_to(u64 step) {
    link_.step = step;
    link_.children = 0;
  }
  constexpr void go_on() { go_to(link_.step + 1); }

 private:
  void open() {
    lane_ = running().lane;
    link_.parent = lane_->link;
    link_.index = ++link_.parent->children;
    const u64 mixed = (link_.parent->hash() + link_.index) * 0xd6e8feb86659fd93;
    link_.seed = mixed ^ mixed >> 32;
    lane_->link = &link_;
  }

  Link link_ = {};
  Lane* lane_ = nullptr;
};

class Turn {
 public:
  constexpr Turn(Flow& flow, Exit) : flow_(flow) { flow_.go_on(); }
  constexpr ~Turn() { flow_.go_on(); }
  Turn(const Turn&) = delete;

  constexpr void arrive() {}

 private:
  Flow& flow_;
};

}  // namespace __rt
