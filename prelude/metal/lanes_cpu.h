// How the lanes of a SIMD group exchange values on the CPU. Each operation is
// one collective step, which works out the results of all the active lanes.
// lanes_cuda.h has the same interface, and combines values in the same order.

namespace __ml {

template <class Slot>
ML_INLINE Slot& slot_of(void* const* lanes, unsigned lane) {
  return *static_cast<Slot*>(lanes[lane]);
}

template <class F>
ML_INLINE void for_each_lane(unsigned lanes, F visit) {
  for (; lanes != 0; lanes &= lanes - 1) {
    visit(unsigned(__builtin_ctz(lanes)));
  }
}

/// The value that lane `source` gave. MSL leaves it undefined if that lane is
/// not active; every such read passes through here.
template <class Slot>
ML_INLINE auto read_lane(void* const* lanes, unsigned active, unsigned source) {
  using T = decltype(Slot::value);
  return active >> source & 1 ? slot_of<Slot>(lanes, source).value
                              : ::__rt::inactive_lane_value<T>(source);
}

/// The active lanes whose predicate holds.
inline unsigned ballot(bool predicate) {
  unsigned mine = predicate;
  ::__rt::simd_collective(&mine, [](void* const* lanes, unsigned active) {
    unsigned votes = 0;
    for_each_lane(
        active, [&](unsigned i) { votes |= slot_of<unsigned>(lanes, i) << i; });
    for_each_lane(active,
                  [&](unsigned i) { slot_of<unsigned>(lanes, i) = votes; });
  });
  return mine;
}

inline unsigned active_lanes() { return ballot(true); }

/// The value of lane `source`, from 0 to 31.
template <class T>
T shuffle(T value, unsigned source) {
  struct Slot {
    T value;
    T result;
    unsigned source;
  } mine{value, T(), source};
  ::__rt::simd_collective(&mine, [](void* const* lanes, unsigned active) {
    for_each_lane(active, [&](unsigned i) {
      Slot& slot = slot_of<Slot>(lanes, i);
      ::__rt::act_for_lane(i);
      slot.result = read_lane<Slot>(lanes, active, slot.source);
    });
  });
  return mine.result;
}

template <unsigned Width, class T>
ML_INLINE T shuffle_up(T value, unsigned delta) {
  return shuffle(value, lane_above<Width>(::__rt::lane(), delta));
}

template <unsigned Width, class T>
ML_INLINE T shuffle_down(T value, unsigned delta) {
  return shuffle(value, lane_below<Width>(::__rt::lane(), delta));
}

template <unsigned Width, class T>
ML_INLINE T shuffle_xor(T value, unsigned mask) {
  return shuffle(value, ::__rt::lane() ^ mask % Width);
}

/// Merges blocks of 1, 2, 4... lanes. Returns the result for the lanes of
/// `active` in the block of `Size` from `first`. In a scan, each lane's
/// `result` is also combined with the lanes before it.
template <class Slot, class Op, bool Scan, unsigned Size>
ML_INLINE auto merge_lanes(void* const* lanes, unsigned active,
                           unsigned first) {
  decltype(Slot::value) totals[Size];
  active = active >> first & (~0u >> (32 - Size));
  for_each_lane(active, [&](unsigned i) {
    totals[i] = slot_of<Slot>(lanes, first + i).value;
  });
  for (unsigned step = 1; step < Size; step *= 2) {
    const unsigned block = (1u << step) - 1;
    for (unsigned left = 0; left < Size; left += 2 * step) {
      const unsigned right = left + step;
      const unsigned right_lanes = active & block << right;
      if (right_lanes == 0) {
        continue;
      }
      if ((active & block << left) == 0) {
        totals[left] = totals[right];
        continue;
      }
      if constexpr (Scan) {
        for_each_lane(right_lanes, [&](unsigned i) {
          Slot& slot = slot_of<Slot>(lanes, first + i);
          slot.result = Op::apply(totals[left], slot.result);
        });
      }
      totals[left] = Op::apply(totals[left], totals[right]);
    }
  }
  return totals[0];
}

template <class Slot, class Op, unsigned Width, bool Scan>
void combine_slots(void* const* lanes, unsigned active) {
  for (unsigned first = 0; first < 32; first += Width) {
    const unsigned block = active & ~0u >> (32 - Width) << first;
    if (block == 0) {
      continue;
    }
    const auto total = merge_lanes<Slot, Op, Scan, Width>(lanes, active, first);
    if constexpr (!Scan) {
      for_each_lane(
          block, [&](unsigned i) { slot_of<Slot>(lanes, i).result = total; });
    }
  }
}

/// Op over the active lanes of this lane's block of `Width`. For a scan: over
/// those before this lane, and then `start`.
template <class Op, unsigned Width, bool Scan, class T>
T combine_lanes(T value, T start) {
  struct Slot {
    T value;
    T result;
  } mine{value, start};
  ::__rt::simd_collective(&mine, combine_slots<Slot, Op, Width, Scan>);
  return mine.result;
}

}  // namespace __ml
