// How the lanes of a SIMD group exchange values on CUDA. lanes_cpu.h has the
// same interface, and combines values in the same order.

namespace __ml {

/// The active lanes, as the hardware numbers them. It also orders memory among
/// them, which kernels rely on and CUDA's shuffles do not promise.
ML_INLINE unsigned ordered_lanes() {
  const unsigned active = ::__rt::active_lanes();
  ::__syncwarp(active);
  return active;
}

ML_INLINE unsigned active_lanes() { return ::__rt::msl_lanes(ordered_lanes()); }

/// The active lanes whose predicate holds.
ML_INLINE unsigned ballot(bool predicate) {
  return ::__rt::msl_lanes(::__ballot_sync(ordered_lanes(), predicate));
}

/// Passes a value of any size through `move`, 32 bits at a time.
template <class T, class F>
ML_INLINE T move_words(T value, F move) {
  if constexpr (sizeof(T) <= 4) {
    using Bits = unsigned_of_size<sizeof(T)>;
    return __builtin_bit_cast(
        T, Bits(move(unsigned(__builtin_bit_cast(Bits, value)))));
  } else {
    return map_pairs(move, value);
  }
}

template <class T>
ML_INLINE T shuffle_among(unsigned active, T value, unsigned source) {
  return move_words(value, [=](unsigned word) {
    return ::__shfl_sync(active, word, ::__rt::hardware_lane(source));
  });
}

/// The value of lane `source`, from 0 to 31.
template <class T>
ML_INLINE T shuffle(T value, unsigned source) {
  return shuffle_among(ordered_lanes(), value, source);
}

template <unsigned Width, class T>
ML_INLINE T shuffle_up(T value, unsigned delta) {
  if constexpr (::__rt::has_matrix_lanes) {
    return shuffle(value, lane_above<Width>(::__rt::lane(), delta));
  }
  const unsigned active = ordered_lanes();
  return move_words(value, [=](unsigned word) {
    return ::__shfl_up_sync(active, word, delta, Width);
  });
}

template <unsigned Width, class T>
ML_INLINE T shuffle_down(T value, unsigned delta) {
  if constexpr (::__rt::has_matrix_lanes) {
    return shuffle(value, lane_below<Width>(::__rt::lane(), delta));
  }
  const unsigned active = ordered_lanes();
  return move_words(value, [=](unsigned word) {
    return ::__shfl_down_sync(active, word, delta, Width);
  });
}

template <unsigned Width, class T>
ML_INLINE T shuffle_xor(T value, unsigned mask) {
  const unsigned active = ordered_lanes();
  return move_words(value, [=](unsigned word) {
    return ::__shfl_xor_sync(active, word, ::__rt::hardware_lane(mask % Width));
  });
}

/// One step of combine_lanes, and those after it, when every lane is active.
template <class Op, unsigned Width, bool Scan, unsigned Step, class T>
ML_INLINE T combine_all(T total, T prefix) {
  if constexpr (Step == Width) {
    return Scan ? prefix : total;
  } else {
    const T other = move_words(total, [](unsigned word) {
      return ::__shfl_xor_sync(~0u, word, ::__rt::hardware_lane(Step));
    });
    if (Scan && (::__rt::lane() & Step)) {
      prefix = Op::apply(other, prefix);
    }
    return combine_all<Op, Width, Scan, Step * 2>(Op::apply(total, other),
                                                  prefix);
  }
}

/// Op over the active lanes of this lane's block of `Width`. For a scan: over
/// those before this lane, and then `start`.
template <class Op, unsigned Width, bool Scan, class T>
ML_INLINE T combine_lanes(T value, T start) {
  const unsigned active = ordered_lanes();
  if constexpr (__raw::architecture >= 800 && Width == 32 && !Scan &&
                Integer<T> &&
                requires { Op::reduce_instruction(active, value); }) {
    return Op::reduce_instruction(active, value);
  } else {
    if (active == ~0u) {
      return combine_all<Op, Width, Scan, 1>(value, start);
    }
    // All active lanes of a block hold its total, so any of them can give it.
    const unsigned lane = ::__rt::lane();
    const unsigned lanes = ::__rt::msl_lanes(active);
    for (unsigned step = 1; step < Width && lanes >> step != 0; step *= 2) {
      const unsigned partners = lanes & ((1u << step) - 1)
                                            << ((lane ^ step) & -step);
      const T other = shuffle_among(active, value,
                                    partners ? 31 - ::__clz(partners) : lane);
      if (partners != 0) {
        value = Op::apply(value, other);
        if (Scan && (lane & step)) {
          start = Op::apply(other, start);
        }
      }
    }
    return Scan ? start : value;
  }
}

}  // namespace __ml
