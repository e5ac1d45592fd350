// Each lane's chain of open branches and loops, from which the host tells which
// lanes are active together. See ../README.md.
#pragma once

namespace __rt {

class Flow {
 public:
  constexpr Flow() {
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

template <int number>
struct Arm {
  constexpr explicit Arm(Flow& flow) { flow.go_to(number); }
};

template <int number>
constexpr void enter_case(Flow& flow) {
  flow.go_to(number);
}

class Turn {
 public:
  constexpr explicit Turn(Flow& flow) : flow_(flow) { flow_.go_on(); }
  constexpr ~Turn() { flow_.go_on(); }
  Turn(const Turn&) = delete;

 private:
  Flow& flow_;
};

}  // namespace __rt
