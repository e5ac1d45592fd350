#include "check/monitor/values/wraps.h"

namespace metalloid::check {
namespace {

using __rt::Step;

constexpr uint32_t record_count = 1U << 18;
constexpr size_t kept_count = 65521;

// No buffer is this large, so a number beyond it was never meant for an index.
constexpr int64_t max_index = int64_t{1} << 48;

// The handle of such a number, and of the sums and products that it goes into.
constexpr uint32_t beyond_any_index = UINT32_MAX;

// Hashes multiply by large odd numbers, and strides are seldom both.
constexpr uint64_t least_hash_factor = uint64_t{1} << 20;
constexpr int64_t least_hash_shift = 16;

int64_t as_signed(uint64_t value, uint32_t bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

uint64_t as_unsigned(uint64_t value, uint32_t bits) {
  return value << (64 - bits) >> (64 - bits);
}

/// What the user is likely to have meant by these bits.
int64_t as_meant(uint64_t value, uint32_t bits) {
  return __rt::seems_negative(value, bits) ? as_signed(value, bits)
                                           : static_cast<int64_t>(value);
}

uint64_t actual_result(Step step, uint64_t a, uint64_t b) {
  const int64_t signed_a = as_signed(a, step.operand_bits);
  const int64_t signed_b = as_signed(b, step.operand_bits);
  switch (step.sign) {
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '*':
      return a * b;
    case '/':
      return b != 0 ? a / b : a;
    case 'D':
      return signed_b > 0 ? static_cast<uint64_t>(signed_a / signed_b) : a;
    case '<':
      return a << b % 64;
    case '>':
      return a >> b % 64;
    case 'S':
      return static_cast<uint64_t>(signed_a >> b % 64);
    case '&':
      return a & b;
    case '|':
      return a | b;
    default:
      return a;
  }
}

/// None where the step makes no sense for an index.
std::optional<int64_t> exact_result(Step step, int64_t a, int64_t b) {
  int64_t product = 0;
  switch (step.sign) {
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '*':
    case '<':
      return __builtin_mul_overflow(
                 a, step.sign == '*' ? b : int64_t{1} << (b & 31), &product)
                 ? std::nullopt
                 : std::optional(product);
    case '/':
    case 'D':
      return b > 0 ? std::optional(a / b) : std::nullopt;
    case '>':
    case 'S':
      return b >= 0 && b < least_hash_shift ? std::optional(a >> b)
                                            : std::nullopt;
    case '&':
      return a & b;
    case '|':
      return (a & b) == 0 ? std::optional(a | b) : std::nullopt;
    default:
      return a;
  }
}

bool is_index(int64_t number) {
  return number > -max_index && number < max_index;
}

bool is_hash_factor(uint64_t factor) {
  return factor % 2 == 1 && factor >= least_hash_factor &&
         !__rt::seems_negative(factor, 32);
}

size_t place_of(const void* slot) {
  return reinterpret_cast<uintptr_t>(slot) / 4 % kept_count;
}

}  // namespace

const Wraps::Record* Wraps::record_of(uint32_t handle) const {
  const Record* record = handle != 0 && last_handle_ != 0
                             ? &records_.get<Record>()[handle % record_count]
                             : nullptr;
  return record != nullptr && record->handle == handle ? record : nullptr;
}

uint32_t Wraps::derive(Step step, Operand a, Operand b, Site site) {
  const bool goes_down = step.sign == '>' || step.sign == 'S';
  const bool drops_bits = goes_down || step.sign == '/' || step.sign == 'D' ||
                          step.sign == '&' || step.sign == '|';
  const uint32_t lost = drops_bits ? 0 : beyond_any_index;
  if (a.handle == beyond_any_index || b.handle == beyond_any_index) {
    return lost;
  }
  const Record* first = record_of(a.handle);
  const Record* second = record_of(b.handle);
  const Record* earlier = first != nullptr ? first : second;
  const uint32_t bits = step.operand_bits;
  const int64_t left = first != nullptr ? first->exact : as_meant(a.bits, bits);
  const int64_t right =
      second != nullptr ? second->exact : as_meant(b.bits, bits);
  const std::optional<int64_t> exact = is_index(left) && is_index(right)
                                           ? exact_result(step, left, right)
                                           : std::nullopt;
  const uint64_t actual =
      as_unsigned(actual_result(step, a.bits, b.bits), step.result_bits);
  if (!exact || !is_index(*exact)) {
    return lost;
  }
  if (*exact == static_cast<int64_t>(actual) ||
      *exact == as_signed(actual, step.result_bits) ||
      (earlier == nullptr && step.may_wrap == 0)) {
    return 0;
  }
  Record record =
      earlier != nullptr
          ? *earlier
          : Record{.step = step, .site = site, .a = a.bits, .b = b.bits};
  record.is_hash |=
      step.sign == '*' &&
      (is_hash_factor(a.bits) || is_hash_factor(b.bits) ||
       (earlier != nullptr && bits == 32 && (a.bits * b.bits) >> 32 != 0));
  // Bits that are shifted out and back are how a field is unpacked.
  if ((record.is_hash && drops_bits) ||
      (record.step.sign == '<' && goes_down)) {
    return 0;
  }
  if (records_.get() == nullptr) {
    records_ = Mapping(record_count * sizeof(Record));
  }
  last_handle_ = last_handle_ % (beyond_any_index - 1) + 1;
  record.handle = last_handle_;
  record.exact = *exact;
  record.actual = static_cast<int64_t>(actual);
  records_.get<Record>()[last_handle_ % record_count] = record;
  return last_handle_;
}

void Wraps::keep(const void* slot, uint64_t value, uint64_t handle) {
  kept_.resize(kept_count);
  Kept& kept = kept_[place_of(slot)];
  if (handle != 0 || kept.slot == slot) {
    kept = {slot, value, handle};
  }
}

uint64_t Wraps::find(const void* slot, uint64_t value) const {
  const Kept& kept = kept_[place_of(slot)];
  return kept.slot == slot && kept.value == value ? kept.handle : 0;
}

void Wraps::access(uint64_t handle, uintptr_t address, ThreadId thread) {
  const Record* record = record_of(static_cast<uint32_t>(handle));
  if (record == nullptr) {
    return;
  }
  const uint64_t scale = handle >> __rt::pointer_scale_shift;
  const Region* region = regions_.find(address);
  const bool is_meant_inside =
      region != nullptr &&
      address + static_cast<uint64_t>(record->exact - record->actual) * scale -
              region->start <
          region->size_bytes;
  // A ring or a table may well have just 2^16 elements.
  if (record->step.result_bits < 32 &&
      (!is_meant_inside || record->step.is_doubtful != 0)) {
    return;
  }
  recorder_.add(
      {.cause = record->step.is_doubtful != 0 && !is_meant_inside
                    ? Cause::doubtful_cut
                    : Cause::wrap,
       .site = record->site,
       .other_site =
           static_cast<Site>(as_unsigned(handle, __rt::pointer_scale_shift) >>
                             __rt::pointer_site_shift),
       .thread = thread,
       .element_bytes = record->step.result_bits / uint64_t{8},
       .a = record->a,
       .b = record->step.sign == 't' ? record->step.operand_bits : record->b,
       .sign = static_cast<char>(record->step.sign)});
}

}  // namespace metalloid::check
