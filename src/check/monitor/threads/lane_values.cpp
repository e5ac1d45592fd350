#include "check/monitor/threads/lane_values.h"

#include "backend/cpu/collectives.h"

namespace metalloid::check {
namespace {

using __rt::Collective;
using __rt::LaneShadow;
using backend::cpu::for_each_lane;

constexpr uint64_t low_word = 0xffffffff;

/// A lane holds two neighbours of a row, so `bits` are of a pair of floats.
uint64_t whole_words(uint64_t bits) {
  return ((bits & low_word) != 0 ? low_word : 0) |
         (bits > low_word ? ~low_word : 0);
}

/// The bits of one lane's result that another's operands spoil.
uint64_t spoilt_bits(const __rt::Lane* lanes, uint32_t lane, uint32_t other,
                     const LaneShadow& sent) {
  const __rt::Request request = lanes[lane].request;
  const bool is_own = lane == other;
  const bool is_in_block = lane / request.width() == other / request.width();
  const uint64_t own_operand = is_own && sent.masks[1] != 0 ? low_word : 0;
  switch (request.collective()) {
    case Collective::shuffle:
      return (other == source_of(lanes[lane]) ? sent.masks[0] : 0) |
             own_operand;
    case Collective::ballot:
      return sent.masks[0] != 0 ? uint64_t{1} << other : 0;
    case Collective::reduce_float:
    case Collective::reduce_int:
    case Collective::reduce_uint:
      return is_in_block && sent.masks[0] != 0 ? low_word : 0;
    case Collective::scan_float:
    case Collective::scan_uint:
      return (is_in_block && other < lane && sent.masks[0] != 0 ? low_word
                                                                : 0) |
             own_operand;
    case Collective::product:
      return (__rt::matrix_row(other) == __rt::matrix_row(lane) &&
                      sent.masks[0] != 0
                  ? ~uint64_t{0}
                  : 0) |
             (__rt::matrix_column(other) == __rt::matrix_column(lane)
                  ? whole_words(sent.masks[1])
                  : 0) |
             (is_own ? whole_words(sent.masks[2]) : 0);
    default:
      return 0;
  }
}

}  // namespace

void pass_shadows(const __rt::Lane* lanes, uint32_t active,
                  __rt::LaneShadows* shadows) {
  uint32_t senders = 0;
  for_each_lane(active, [&](uint32_t lane) {
    senders |= uint32_t{shadows[lane].sent.tag != 0} << lane;
    shadows[lane].received.masks[0] = 0;
    shadows[lane].received.tag = 0;
  });
  for_each_lane(senders, [&](uint32_t sender) {
    const LaneShadow& sent = shadows[sender].sent;
    for_each_lane(active, [&](uint32_t lane) {
      if (const uint64_t bits = spoilt_bits(lanes, lane, sender, sent)) {
        LaneShadow& received = shadows[lane].received;
        received.masks[0] |= bits;
        received.tag = received.tag != 0 ? received.tag : sent.tag;
      }
    });
  });
}

}  // namespace metalloid::check
