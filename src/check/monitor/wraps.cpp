#include "check/monitor/wraps.h"

#include <algorithm>

namespace metalloid::check {
namespace {

// Now and then a hash equals an index by chance.
constexpr uint64_t most_wraps_per_offset = 16;

}  // namespace

const Wraps::Value* Wraps::Thread::find(uint64_t value) const {
  // Two sites may make the same value, and the later one is the likelier
  // origin.
  const auto newest = [&](const auto& ring, uint64_t added) -> const Value* {
    for (uint64_t age = 1; age <= std::min<uint64_t>(added, ring.size());
         ++age) {
      if (ring[(added - age) % ring.size()].value == value) {
        return &ring[(added - age) % ring.size()];
      }
    }
    return nullptr;
  };
  const Value* found = newest(wrapped, count);
  return found != nullptr ? found : newest(derived, derived_count);
}

void Wraps::wrapped(const Fault& fault) {
  const auto a = static_cast<uint32_t>(fault.a);
  const auto b = static_cast<uint32_t>(fault.b);
  const char sign = fault.sign;
  const uint32_t result = sign == '*' ? a * b : sign == '+' ? a + b : a << b;
  Tally& tally = tallies_[fault.site];
  if (tally.wraps++ == 0) {
    tally.first = fault;
  }
  Thread& thread = threads_[fault.thread.index];
  if (thread.count == 0) {
    thread.derived_count = 0;
    thread.group = fault.thread.group;
  }
  thread.wrapped[thread.count++ % thread.wrapped.size()] = {result, &tally, a,
                                                            b};
}

void Wraps::derive(uint32_t index, uint64_t a, uint64_t b, uint64_t result) {
  Thread& thread = threads_[index];
  const Value* origin = thread.find(a);
  origin = origin != nullptr ? origin : thread.find(b);
  if (origin != nullptr && thread.find(result) == nullptr) {
    Value value = *origin;
    value.value = result;
    thread.derived[thread.derived_count++ % thread.derived.size()] = value;
  }
}

void Wraps::use_as_offset(uint32_t index, uint64_t value, Site site) {
  const Thread& thread = threads_[index];
  const Value* origin = thread.find(value);
  if (origin != nullptr && origin->tally->offsets++ == 0) {
    Fault& first = origin->tally->first;
    first.other_site = site;
    first.thread = {thread.group, index};
    first.a = origin->a;
    first.b = origin->b;
  }
}

void Wraps::report(Recorder& recorder) const {
  for (const auto& [site, tally] : tallies_) {
    if (tally.offsets * most_wraps_per_offset >= tally.wraps) {
      Fault fault = tally.first;
      fault.count = tally.wraps;
      recorder.add(fault);
    }
  }
}

}  // namespace metalloid::check
