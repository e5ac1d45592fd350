#include "check/monitor/threads/signals.h"

#include <algorithm>

namespace metalloid::check {

void Signals::Learnt::merge(const Learnt& other) {
  has_turn |= other.has_turn;
  has_ticket |= other.has_ticket;
  has_more_hints |= other.has_more_hints ||
                    (hint != 0 && other.hint != 0 && hint != other.hint);
  hint = hint != 0 ? hint : other.hint;
}

void Signals::begin_group(uint32_t threads) {
  threads_.clear();
  count_ = threads;
}

void Signals::share(uint32_t first, uint32_t count) {
  Learnt all;
  for (uint32_t thread = first; thread < first + count; ++thread) {
    all.merge(threads_[thread].learnt);
  }
  for (uint32_t thread = first; thread < first + count; ++thread) {
    threads_[thread].learnt = all;
  }
}

void Signals::note(uint32_t thread, uintptr_t variable, uint32_t flags,
                   Site site) {
  const auto has = [&](uint32_t flag) { return (flags & flag) != 0; };
  if (!has(__rt::atomic_is_used) && !is_active()) {
    return;
  }
  threads_.resize(count_);
  Thread& own = threads_[thread];
  for (Load& load : own.loads) {
    load.variable = load.variable == variable ? 0 : load.variable;
  }
  if (has(__rt::atomic_is_used) && !has(__rt::atomic_writes)) {
    own.loads[own.load_count++ % own.loads.size()] = {
        variable, site, has(__rt::atomic_decides)};
  }
  if (has(__rt::atomic_decides)) {
    own.learnt.merge(
        {.has_turn = has(__rt::atomic_waits | __rt::atomic_claims),
         .has_ticket = has(__rt::atomic_writes) && !has(__rt::atomic_compares),
         .hint = variable});
  }
}

Signals::Learnt Signals::learnt_by(uint32_t thread) const {
  return is_active() ? threads_[thread].learnt : Learnt();
}

const Signals::Load* Signals::last_load(uint32_t thread,
                                        uintptr_t variable) const {
  if (!is_active()) {
    return nullptr;
  }
  const auto& loads = threads_[thread].loads;
  const auto* found = std::ranges::find(loads, variable, &Load::variable);
  return found != loads.end() ? found : nullptr;
}

}  // namespace metalloid::check
