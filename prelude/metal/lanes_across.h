// SIMD operations for a kernel that is split into loops. Each function packs
// one lane's operands; `exchange` then works on a SIMD group's 32, side by
// side, and `outcome` gives a lane's result. The results are those of
// simdgroup.h.

namespace __ml {

template <class T>
concept IsNumber = Number<bare_t<T>> || Vector<bare_t<T>>;

template <class T>
concept IsPointer = !__is_class(bare_t<T>) && requires(T p) { *p; };

template <class T>
ML_INLINE auto built_in_from(::__rt::Triple value) {
  return make_built_in<T>(value.x, value.y, value.z);
}

/// combine_lanes, for whichever lanes are active.
template <class Op, unsigned Width, bool Scan, class Wide>
struct AnyLanes {
  struct Slot {
    Wide value;
    Wide result;
  } slots[32];

  __attribute__((noinline)) void combine(unsigned active) {
    void* lanes[32];
    for (unsigned lane = 0; lane < 32; ++lane) {
      lanes[lane] = slots + lane;
    }
    combine_slots<Slot, Op, Width, Scan>(lanes, active);
  }
};

template <class T, class Op, unsigned Width>
struct Reducing {
  widened_t<T> value;

  ML_INLINE T outcome() const { return T(value); }

  /// Neighbours first, as in merge_lanes.
  template <unsigned Count>
  static ML_INLINE auto merge_all(const Reducing* lanes) {
    if constexpr (Count == 1) {
      return lanes[0].value;
    } else {
      Reducing pairs[Count / 2];
      for (unsigned i = 0; i < Count / 2; ++i) {
        pairs[i].value = Op::apply(lanes[2 * i].value, lanes[2 * i + 1].value);
      }
      return merge_all<Count / 2>(pairs);
    }
  }

  static ML_INLINE void exchange(Reducing* lanes, unsigned active) {
    if (active == ~0u) {
      for (unsigned first = 0; first < 32; first += Width) {
        const auto total = merge_all<Width>(lanes + first);
        for (unsigned lane = first; lane < first + Width; ++lane) {
          lanes[lane].value = total;
        }
      }
      return;
    }
    AnyLanes<Op, Width, false, widened_t<T>> some;
    for_each_lane(active,
                  [&](unsigned i) { some.slots[i].value = lanes[i].value; });
    some.combine(active);
    for_each_lane(active,
                  [&](unsigned i) { lanes[i].value = some.slots[i].result; });
  }
};

/// An exclusive scan starts at `Identity`; an inclusive one has -1 there.
template <class T, class Op, unsigned Width, int Identity>
struct Scanning {
  using Wide = widened_t<T>;
  Wide value;

  ML_INLINE T outcome() const { return T(value); }

  static ML_INLINE void exchange(Scanning* lanes, unsigned active) {
    // Integers give the same in any order.
    if (Integer<element_t<T>> && Identity < 0 && Width == 32 && active == ~0u) {
      Wide total = lanes[0].value;
      for (unsigned lane = 1; lane < 32; ++lane) {
        lanes[lane].value = total = Op::apply(total, lanes[lane].value);
      }
      return;
    }
    AnyLanes<Op, Width, true, Wide> some;
    for_each_lane(active, [&](unsigned i) {
      some.slots[i] = {lanes[i].value,
                       Identity < 0 ? lanes[i].value : Wide(Identity)};
    });
    some.combine(active);
    for_each_lane(active,
                  [&](unsigned i) { lanes[i].value = some.slots[i].result; });
  }
};

template <class T>
struct Shuffling {
  T value;
  unsigned source;

  ML_INLINE T outcome() const { return value; }

  static ML_INLINE void exchange(Shuffling* lanes, unsigned active) {
    T given[32] = {};
    if (active == ~0u) {
      for (unsigned i = 0; i < 32; ++i) {
        given[i] = lanes[i].value;
      }
      for (unsigned i = 0; i < 32; ++i) {
        lanes[i].value = given[lanes[i].source];
      }
      return;
    }
    for_each_lane(active, [&](unsigned i) { given[i] = lanes[i].value; });
    for_each_lane(active,
                  [&](unsigned i) { lanes[i].value = given[lanes[i].source]; });
  }
};

template <class T, unsigned Width>
struct TakingFirst {
  T value;

  ML_INLINE T outcome() const { return value; }

  static ML_INLINE void exchange(TakingFirst* lanes, unsigned active) {
    for_each_lane(active, [&](unsigned i) {
      const unsigned first =
          block_of<Width>(i) + __builtin_ctz(bits_for<Width>(i, active));
      lanes[i].value = lanes[first].value;
    });
  }
};

/// `Read` makes a lane's result from the votes of its block.
template <unsigned Width, class Read>
struct Voting {
  unsigned votes;
  unsigned lane;

  ML_INLINE auto outcome() const {
    return Read()(bits_for<Width>(lane, votes), lane % Width);
  }

  static ML_INLINE void exchange(Voting* lanes, unsigned active) {
    unsigned all = 0;
    for_each_lane(active, [&](unsigned i) { all |= lanes[i].votes << i; });
    for (unsigned i = 0; i < 32; ++i) {
      lanes[i].votes = all;
    }
  }
};

}  // namespace __ml

#define ML_ACROSS_COMBINING(name, Operand, ...)         \
  template <__ml::Operand T>                            \
  ML_INLINE auto name(unsigned, T data) {               \
    return __ml::__VA_ARGS__{__ml::widened_t<T>(data)}; \
  }

#define ML_ACROSS_SHUFFLE(name, ...)                                   \
  template <__ml::LaneValue T>                                         \
  ML_INLINE auto name(unsigned lane, T data, unsigned short operand) { \
    return __ml::Shuffling<T>{data, __ml::__VA_ARGS__};                \
  }

#define ML_ACROSS_VOTE(name, Width, vote, result, ...)            \
  ML_INLINE auto name(unsigned lane __VA_OPT__(, ) __VA_ARGS__) { \
    struct Read {                                                 \
      ML_INLINE auto operator()(unsigned bits, unsigned index) {  \
        return result;                                            \
      }                                                           \
    };                                                            \
    return __ml::Voting<Width, Read>{vote, lane};                 \
  }

// clang-format off
#define ML_ACROSS_OPERATIONS(group, Width)                                                \
  ML_ACROSS_COMBINING(group##_sum, LaneValue, Reducing<T, __ml::LaneSum, Width>)          \
  ML_ACROSS_COMBINING(group##_product, LaneValue, Reducing<T, __ml::LaneProduct, Width>)  \
  ML_ACROSS_COMBINING(group##_min, LaneValue, Reducing<T, __ml::LaneMin, Width>)          \
  ML_ACROSS_COMBINING(group##_max, LaneValue, Reducing<T, __ml::LaneMax, Width>)          \
  ML_ACROSS_COMBINING(group##_and, LaneInteger, Reducing<T, __ml::LaneAnd, Width>)        \
  ML_ACROSS_COMBINING(group##_or, LaneInteger, Reducing<T, __ml::LaneOr, Width>)          \
  ML_ACROSS_COMBINING(group##_xor, LaneInteger, Reducing<T, __ml::LaneXor, Width>)        \
  ML_ACROSS_COMBINING(group##_prefix_inclusive_sum, LaneValue, Scanning<T, __ml::LaneSum, Width, -1>) \
  ML_ACROSS_COMBINING(group##_prefix_exclusive_sum, LaneValue, Scanning<T, __ml::LaneSum, Width, 0>)  \
  ML_ACROSS_COMBINING(group##_prefix_inclusive_product, LaneValue, Scanning<T, __ml::LaneProduct, Width, -1>) \
  ML_ACROSS_COMBINING(group##_prefix_exclusive_product, LaneValue, Scanning<T, __ml::LaneProduct, Width, 1>)  \
  ML_ACROSS_SHUFFLE(group##_broadcast, lane_beside<Width>(lane, operand))                 \
  ML_ACROSS_SHUFFLE(group##_shuffle, lane_beside<Width>(lane, operand))                   \
  ML_ACROSS_SHUFFLE(group##_shuffle_up, lane_above<Width>(lane, operand))                 \
  ML_ACROSS_SHUFFLE(group##_shuffle_down, lane_below<Width>(lane, operand))               \
  ML_ACROSS_SHUFFLE(group##_shuffle_xor, lane_beside<Width>(lane, lane ^ operand))        \
  ML_ACROSS_SHUFFLE(group##_shuffle_rotate_up, lane_beside<Width>(lane, lane - operand))  \
  ML_ACROSS_SHUFFLE(group##_shuffle_rotate_down, lane_beside<Width>(lane, lane + operand)) \
  ML_ACROSS_VOTE(group##_ballot, Width, holds, metal::group##_vote(bits), bool holds)     \
  ML_ACROSS_VOTE(group##_active_threads_mask, Width, true, metal::group##_vote(bits))     \
  ML_ACROSS_VOTE(group##_any, Width, holds, bits != 0, bool holds)                        \
  ML_ACROSS_VOTE(group##_all, Width, !holds, bits == 0, bool holds)                       \
  ML_ACROSS_VOTE(group##_is_first, Width, true, unsigned(__builtin_ctz(bits)) == index)   \
  template <__ml::LaneValue T>                                                            \
  ML_INLINE auto group##_broadcast_first(unsigned, T data) {                              \
    return __ml::TakingFirst<T, Width>{data};                                             \
  }
// clang-format on

namespace __across {

ML_ACROSS_OPERATIONS(simd, 32)
ML_ACROSS_OPERATIONS(quad, 4)

}  // namespace __across
