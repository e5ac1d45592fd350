// Which lane an operation reads. A block is a SIMD group or a quad.

namespace __ml {

/// The first lane of this one's block.
template <unsigned Width>
ML_INLINE unsigned block_of(unsigned lane) {
  return Width == 32 ? 0 : lane - lane % Width;
}

/// The bits of `lanes` for this one's block.
template <unsigned Width>
ML_INLINE unsigned bits_for(unsigned lane, unsigned lanes) {
  return lanes >> block_of<Width>(lane) & ~0u >> (32 - Width);
}

/// The lane at `index` in this one's block.
template <unsigned Width>
ML_INLINE unsigned lane_beside(unsigned lane, unsigned index) {
  return block_of<Width>(lane) + index % Width;
}

template <unsigned Width>
ML_INLINE unsigned lane_above(unsigned lane, unsigned delta) {
  return lane % Width >= delta % 32 ? lane - delta % 32 : lane;
}

template <unsigned Width>
ML_INLINE unsigned lane_below(unsigned lane, unsigned delta) {
  return lane % Width + delta % 32 < Width ? lane + delta % 32 : lane;
}

}  // namespace __ml
