// <metal_simdgroup> and <metal_quadgroup>. Every operation is over the active
// lanes, and orders memory among them.

namespace __ml {

/// MSL's operand types. Libraries add overloads for bool, bfloat and 64 bits.
template <class T, class E = element_t<T>>
concept LaneValue = (Integer<E> && sizeof(E) <= 4 && !same<E, bool>) ||
                    same<E, float> || (Narrow<E> && E::__format::dtype == 9);

template <class T>
concept LaneInteger = LaneValue<T> && Integer<element_t<T>>;

#ifdef __METALLOID_CUDA__
#define ML_REDUCE_INSTRUCTION(name, Operand)              \
  template <class T>                                      \
  static T reduce_instruction(unsigned active, T value) { \
    return T(name(active, Operand(value)));               \
  }
#else
#define ML_REDUCE_INSTRUCTION(name, Operand)
#endif

#define ML_LANE_OPERATION(name, expression, instruction) \
  struct name {                                          \
    template <class T>                                   \
    static ML_INLINE T apply(T a, T b) {                 \
      return expression;                                 \
    }                                                    \
    instruction                                          \
  };

// clang-format off
ML_LANE_OPERATION(LaneSum, a + b, ML_REDUCE_INSTRUCTION(__reduce_add_sync, T))
ML_LANE_OPERATION(LaneProduct, a * b, )
ML_LANE_OPERATION(LaneMin, metal::min(a, b), ML_REDUCE_INSTRUCTION(__reduce_min_sync, T))
ML_LANE_OPERATION(LaneMax, metal::max(a, b), ML_REDUCE_INSTRUCTION(__reduce_max_sync, T))
ML_LANE_OPERATION(LaneAnd, a & b, ML_REDUCE_INSTRUCTION(__reduce_and_sync, unsigned))
ML_LANE_OPERATION(LaneOr, a | b, ML_REDUCE_INSTRUCTION(__reduce_or_sync, unsigned))
ML_LANE_OPERATION(LaneXor, a ^ b, ML_REDUCE_INSTRUCTION(__reduce_xor_sync, unsigned))
// clang-format on

template <class T>
auto widened_value() {
  using E = element_t<T>;
  using Wide =
      choose_t<Floating<E>, float, choose_t<same<E, unsigned>, unsigned, int>>;
  if constexpr (Vector<T>) {
    return vector_t<Wide, width_of<T>>();
  } else {
    return Wide();
  }
}
/// Lanes are combined in 32 bits. A half is rounded once, at the end.
template <class T>
using widened_t = decltype(widened_value<T>());

template <class Op, unsigned Width, bool Scan, class T>
ML_INLINE T combine_widened(T value, T start) {
  using Wide = widened_t<T>;
  return T(combine_lanes<Op, Width, Scan>(Wide(value), Wide(start)));
}

/// The value of the lane at `index` in this lane's block.
template <unsigned Width, class T>
ML_INLINE T shuffle_in_block(T value, unsigned index) {
  return shuffle(value, lane_beside<Width>(::__rt::lane(), index));
}

/// A bit for each active lane of this one's block whose predicate holds.
template <unsigned Width>
ML_INLINE unsigned votes_in_block(bool predicate) {
  return bits_for<Width>(::__rt::lane(), ballot(predicate));
}

template <unsigned Width>
ML_INLINE unsigned active_in_block() {
  return bits_for<Width>(::__rt::lane(), active_lanes());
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

#define ML_REDUCTION(name, Operand, Op, Width)                        \
  template <__ml::Operand T>                                          \
  ML_INLINE T name(T data) {                                          \
    return __ml::combine_widened<__ml::Op, Width, false>(data, data); \
  }

#define ML_SCAN(name, Op, Width, start)                               \
  template <__ml::LaneValue T>                                        \
  ML_INLINE T name(T data) {                                          \
    return __ml::combine_widened<__ml::Op, Width, true>(data, start); \
  }

#define ML_SHUFFLE(name, ...)                        \
  template <__ml::LaneValue T>                       \
  ML_INLINE T name(T data, unsigned short operand) { \
    return __VA_ARGS__;                              \
  }

// A lane that is read across the edge of its block sends its filler.
#define ML_FILLING_SHUFFLE(name, Width, direction, sends_filler)          \
  template <__ml::LaneValue T>                                            \
  ML_INLINE T name(T data, __ml::bare_t<T> filler, unsigned short delta,  \
                   unsigned short modulo = Width) {                       \
    const unsigned lane = ::__rt::lane(), index = lane & (modulo - 1u);   \
    return __ml::shuffle(                                                 \
        sends_filler ? filler : data,                                     \
        (lane - index + ((index direction delta) & (modulo - 1u))) % 32); \
  }

// clang-format off
#define ML_GROUP_OPERATIONS(group, Width)                                       \
  ML_REDUCTION(group##_sum, LaneValue, LaneSum, Width)                          \
  ML_REDUCTION(group##_product, LaneValue, LaneProduct, Width)                  \
  ML_REDUCTION(group##_min, LaneValue, LaneMin, Width)                          \
  ML_REDUCTION(group##_max, LaneValue, LaneMax, Width)                          \
  ML_REDUCTION(group##_and, LaneInteger, LaneAnd, Width)                        \
  ML_REDUCTION(group##_or, LaneInteger, LaneOr, Width)                          \
  ML_REDUCTION(group##_xor, LaneInteger, LaneXor, Width)                        \
  ML_SCAN(group##_prefix_inclusive_sum, LaneSum, Width, data)                   \
  ML_SCAN(group##_prefix_exclusive_sum, LaneSum, Width, T(0))                   \
  ML_SCAN(group##_prefix_inclusive_product, LaneProduct, Width, data)           \
  ML_SCAN(group##_prefix_exclusive_product, LaneProduct, Width, T(1))           \
  ML_SHUFFLE(group##_broadcast, __ml::shuffle_in_block<Width>(data, operand))   \
  ML_SHUFFLE(group##_shuffle, __ml::shuffle_in_block<Width>(data, operand))     \
  ML_SHUFFLE(group##_shuffle_up, __ml::shuffle_up<Width>(data, operand))        \
  ML_SHUFFLE(group##_shuffle_down, __ml::shuffle_down<Width>(data, operand))    \
  ML_SHUFFLE(group##_shuffle_xor, __ml::shuffle_xor<Width>(data, operand))      \
  ML_SHUFFLE(group##_shuffle_rotate_up,                                         \
             __ml::shuffle_in_block<Width>(data, ::__rt::lane() - operand))     \
  ML_SHUFFLE(group##_shuffle_rotate_down,                                       \
             __ml::shuffle_in_block<Width>(data, ::__rt::lane() + operand))     \
  ML_FILLING_SHUFFLE(group##_shuffle_and_fill_up, Width, -, index + delta >= modulo) \
  ML_FILLING_SHUFFLE(group##_shuffle_and_fill_down, Width, +, index < delta)    \
  ML_INLINE group##_vote group##_ballot(bool predicate) {                       \
    return group##_vote(__ml::votes_in_block<Width>(predicate));                \
  }                                                                             \
  ML_INLINE group##_vote group##_active_threads_mask() {                        \
    return group##_vote(__ml::active_in_block<Width>());                        \
  }                                                                             \
  ML_INLINE bool group##_any(bool predicate) {                                  \
    return __ml::votes_in_block<Width>(predicate) != 0;                         \
  }                                                                             \
  ML_INLINE bool group##_all(bool predicate) {                                  \
    return __ml::votes_in_block<Width>(!predicate) == 0;                        \
  }                                                                             \
  ML_INLINE bool group##_is_first() {                                           \
    const unsigned active = __ml::active_in_block<Width>();                     \
    return unsigned(__ml::trailing_zeros(active)) == ::__rt::lane() % Width;    \
  }                                                                             \
  template <__ml::LaneValue T>                                                  \
  ML_INLINE T group##_broadcast_first(T data) {                                 \
    const unsigned active = __ml::active_in_block<Width>();                     \
    return group##_broadcast(data, __ml::trailing_zeros(active));               \
  }                                                                             \
  /* Only fragment functions have helper threads. */                            \
  constexpr bool group##_is_helper_thread() { return false; }
// clang-format on

namespace metal {

using simd_vote = __ml::vote<unsigned long, 32>;
using quad_vote = __ml::vote<unsigned short, 4>;

ML_GROUP_OPERATIONS(simd, 32)
ML_GROUP_OPERATIONS(quad, 4)

}  // namespace metal
