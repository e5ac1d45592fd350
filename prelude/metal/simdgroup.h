// <metal_simdgroup> and <metal_quadgroup>. Every operation is over the active
// lanes, and orders memory among them. A block is a SIMD group or a quad.

namespace __ml {

/// MSL's operand types. Libraries add overloads for bool, bfloat and 64 bits.
template <class T>
constexpr constant bool is_lane_integer =
    one_of<element_t<T>, char, int8_t, uchar, short, ushort, int, uint>;
template <class T>
constexpr constant bool is_lane_value =
    is_lane_integer<T> || one_of<element_t<T>, float, half>;

/// Lanes are combined in 32 bits. A half is rounded once, at the end.
template <__msl_combiner Combiner, uint Width, class T>
T reduce(T data) {
  if constexpr (shape<T>::is_vector) {
    return map<unpacked_t<T>>(
        [](auto each) { return reduce<Combiner, Width>(each); }, data);
  } else if constexpr (__is_floating_point(T)) {
    return T(__msl_reduce_float(__msl_active_lanes(), Combiner, Width, data));
  } else if constexpr (__is_same(T, uint)) {
    return __msl_reduce_uint(__msl_active_lanes(), Combiner, Width, data);
  } else {
    return T(__msl_reduce_int(__msl_active_lanes(), Combiner, Width, data));
  }
}

template <__msl_combiner Combiner, uint Width, class T>
T scan(T data, T start) {
  if constexpr (shape<T>::is_vector) {
    return map<unpacked_t<T>>(
        [](auto... each) { return scan<Combiner, Width>(each...); }, data,
        start);
  } else if constexpr (__is_floating_point(T)) {
    return T(
        __msl_scan_float(__msl_active_lanes(), Combiner, Width, data, start));
  } else {
    return T(
        __msl_scan_uint(__msl_active_lanes(), Combiner, Width, data, start));
  }
}

/// Passes a value of any size through `move`, 32 bits at a time.
template <class T, class F>
T move_words(T data, F move) {
  if constexpr (shape<T>::is_packed) {
    return move_words(unpacked_t<T>(data), move);
  } else if constexpr (sizeof(T) <= 4) {
    using Bits = unsigned_of_size<sizeof(T)>;
    return as_type<T>(Bits(move(as_type<Bits>(data))));
  } else {
    using Words =
        vec<uint, sizeof(element_t<T>) == 4 ? shape<T>::width : sizeof(T) / 4>;
    return as_type<T>(map<Words>(move, as_type<Words>(data)));
  }
}

/// The first lane of this one's block.
template <uint Width>
uint block_start() {
  return Width == 32 ? 0 : __msl_lane() & ~(Width - 1);
}

#define ML_MOVE_WORDS(operation, ...)                                  \
  move_words(data, [=](uint word) {                                    \
    return __msl_##operation(__msl_active_lanes(), word, __VA_ARGS__); \
  })

/// The value of the lane at `index` in this lane's block.
template <uint Width, class T>
T shuffle(T data, uint index) {
  return ML_MOVE_WORDS(shuffle, block_start<Width>() + index % Width);
}
template <uint Width, class T>
T shuffle_up(T data, uint delta) {
  return ML_MOVE_WORDS(shuffle_up, delta % 32, Width);
}
template <uint Width, class T>
T shuffle_down(T data, uint delta) {
  return ML_MOVE_WORDS(shuffle_down, delta % 32, Width);
}
template <uint Width, class T>
T shuffle_xor(T data, uint mask) {
  return ML_MOVE_WORDS(shuffle_xor, mask % Width);
}

/// A bit for each active lane of this one's block whose predicate holds.
template <uint Width>
uint votes_in_block(bool predicate) {
  return __msl_ballot(__msl_active_lanes(), predicate) >> block_start<Width>() &
         ~0u >> (32 - Width);
}

template <uint Width>
uint first_in_block() {
  return metal::ctz(votes_in_block<Width>(true));
}

template <class Bits, int Width>
struct vote {
  using vote_t = Bits;

  constexpr explicit vote(vote_t bits = 0) : bits_(bits) {}
  constexpr explicit operator vote_t() const { return bits_; }
  constexpr bool all() const { return (bits_ & lanes_) == lanes_; }
  constexpr bool any() const { return (bits_ & lanes_) != 0; }

 private:
  static constexpr vote_t lanes_ = ~0u >> (32 - Width);
  vote_t bits_;
};

}  // namespace __ml

#define ML_LANE_FUNCTION(kind) \
  template <class T, __ml::if_t<__ml::is_lane_##kind<T>> = 0>

#define ML_REDUCTION(name, kind, combiner, Width) \
  ML_LANE_FUNCTION(kind)                          \
  T name(T data) { return __ml::reduce<combiner, Width>(data); }

#define ML_SCAN(name, combiner, Width, start) \
  ML_LANE_FUNCTION(value)                     \
  T name(T data) { return __ml::scan<combiner, Width>(data, start); }

#define ML_SHUFFLE(name, ...) \
  ML_LANE_FUNCTION(value)     \
  T name(T data, ushort operand) { return __VA_ARGS__; }

// A lane that is read across the edge of its block sends its filler.
#define ML_FILLING_SHUFFLE(name, Width, direction, sends_filler)   \
  ML_LANE_FUNCTION(value)                                          \
  T name(T data, __ml::bare_t<T> filler, ushort delta,             \
         ushort modulo = Width) {                                  \
    const uint lane = __msl_lane(), index = lane & (modulo - 1u);  \
    return __ml::shuffle<32>(                                      \
        sends_filler ? filler : data,                              \
        lane - index + ((index direction delta) & (modulo - 1u))); \
  }

// clang-format off
#define ML_GROUP_OPERATIONS(group, Width)                                      \
  ML_REDUCTION(group##_sum, value, __msl_sum, Width)                           \
  ML_REDUCTION(group##_product, value, __msl_product, Width)                   \
  ML_REDUCTION(group##_min, value, __msl_min, Width)                           \
  ML_REDUCTION(group##_max, value, __msl_max, Width)                           \
  ML_REDUCTION(group##_and, integer, __msl_and, Width)                         \
  ML_REDUCTION(group##_or, integer, __msl_or, Width)                           \
  ML_REDUCTION(group##_xor, integer, __msl_xor, Width)                         \
  ML_SCAN(group##_prefix_inclusive_sum, __msl_sum, Width, data)                \
  ML_SCAN(group##_prefix_exclusive_sum, __msl_sum, Width, T(0))                \
  ML_SCAN(group##_prefix_inclusive_product, __msl_product, Width, data)        \
  ML_SCAN(group##_prefix_exclusive_product, __msl_product, Width, T(1))        \
  ML_SHUFFLE(group##_broadcast, __ml::shuffle<Width>(data, operand))           \
  ML_SHUFFLE(group##_shuffle, __ml::shuffle<Width>(data, operand))             \
  ML_SHUFFLE(group##_shuffle_up, __ml::shuffle_up<Width>(data, operand))       \
  ML_SHUFFLE(group##_shuffle_down, __ml::shuffle_down<Width>(data, operand))   \
  ML_SHUFFLE(group##_shuffle_xor, __ml::shuffle_xor<Width>(data, operand))     \
  ML_SHUFFLE(group##_shuffle_rotate_up,                                        \
             __ml::shuffle<Width>(data, __msl_lane() - operand))               \
  ML_SHUFFLE(group##_shuffle_rotate_down,                                      \
             __ml::shuffle<Width>(data, __msl_lane() + operand))               \
  ML_FILLING_SHUFFLE(group##_shuffle_and_fill_up, Width, -, index + delta >= modulo) \
  ML_FILLING_SHUFFLE(group##_shuffle_and_fill_down, Width, +, index < delta)   \
  inline group##_vote group##_ballot(bool predicate) {                         \
    return group##_vote(__ml::votes_in_block<Width>(predicate));               \
  }                                                                            \
  inline group##_vote group##_active_threads_mask() {                          \
    return group##_ballot(true);                                               \
  }                                                                            \
  inline bool group##_any(bool predicate) {                                    \
    return __ml::votes_in_block<Width>(predicate) != 0;                        \
  }                                                                            \
  inline bool group##_all(bool predicate) {                                    \
    return __ml::votes_in_block<Width>(!predicate) == 0;                       \
  }                                                                            \
  inline bool group##_is_first() {                                             \
    return __ml::first_in_block<Width>() == __msl_lane() % Width;              \
  }                                                                            \
  ML_LANE_FUNCTION(value)                                                      \
  T group##_broadcast_first(T data) {                                          \
    return __ml::shuffle<Width>(data, __ml::first_in_block<Width>());          \
  }                                                                            \
  /* Only fragment functions have helper threads. */                           \
  constexpr bool group##_is_helper_thread() { return false; }
// clang-format on

namespace metal {

using simd_vote = __ml::vote<ulong, 32>;
using quad_vote = __ml::vote<ushort, 4>;

ML_GROUP_OPERATIONS(simd, 32)
ML_GROUP_OPERATIONS(quad, 4)

}  // namespace metal
