#include <algorithm>
#include <limits>

#include "base/format.h"
#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

template <class T>
struct Update {
  const char* name;
  T (*apply)(T old, T operand);
};

template <class T>
std::vector<Update<T>> updates_of() {
  // Signed atomics wrap.
  using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  std::vector<Update<T>> updates = {
      {"fetch_add", [](T a, T b) { return T(Sum(a) + Sum(b)); }},
      {"fetch_sub", [](T a, T b) { return T(Sum(a) - Sum(b)); }},
      {"fetch_min", [](T a, T b) { return std::min(a, b); }},
      {"fetch_max", [](T a, T b) { return std::max(a, b); }}};
  if constexpr (std::is_integral_v<T>) {
    updates.insert(updates.end(),
                   {{"fetch_and", [](T a, T b) { return a & b; }},
                    {"fetch_or", [](T a, T b) { return a | b; }},
                    {"fetch_xor", [](T a, T b) { return a ^ b; }}});
  }
  return updates;
}

// The last 2 results of each thread are its cells in device memory.
constexpr std::string_view cells = R"(
  constexpr memory_order relaxed = memory_order_relaxed;
  threadgroup atomic<Value> tile[64];
  const uint lane = position % 32;
  device atomic<Value>* spare = (device atomic<Value>*)(out + RESULTS - 2);
#define ALONE(name, cell)                                    \
  atomic_store_explicit(cell, in[0], relaxed);               \
  *out++ = atomic_##name##_explicit(cell, in[1], relaxed);   \
  *out++ = atomic_load_explicit(cell, relaxed);
#define TOGETHER(name, own, first)                           \
  threadgroup_barrier(mem_flags::mem_device | mem_flags::mem_threadgroup); \
  atomic_store_explicit(own, in[0], relaxed);                \
  threadgroup_barrier(mem_flags::mem_device | mem_flags::mem_threadgroup); \
  atomic_##name##_explicit(first, in[1], relaxed);           \
  threadgroup_barrier(mem_flags::mem_device | mem_flags::mem_threadgroup); \
  *out++ = atomic_load_explicit(first, relaxed);
#define UPDATE(name)                                         \
  ALONE(name, spare) TOGETHER(name, spare + 1, spare + 1 - lane * RESULTS) \
  ALONE(name, tile + lane) TOGETHER(name, tile + 32 + lane, tile + 32)
#define SWAP(cell) {                                         \
  ALONE(exchange, cell)                                      \
  Value seen = in[2];                                        \
  *out++ = atomic_compare_exchange_weak_explicit(cell, &seen, in[0], relaxed, relaxed); \
  *out++ = seen;                                             \
  *out++ = atomic_load_explicit(cell, relaxed); }
)";

template <class T>
std::string body_for() {
  std::string body(cells);
  for (const Update<T>& update : updates_of<T>()) {
    body += formatted("UPDATE({})\n", update.name);
  }
  return body + "SWAP(spare) SWAP(tile + lane)\n";
}
const std::string of_ints = counted(body_for<int32_t>());

template <class T>
std::vector<T> expected_for(const std::vector<T>& in, size_t thread) {
  const T* x = &in[thread * 3];
  const T* group = &in[thread / 32 * 32 * 3];
  std::vector<T> values;
  T together = 0;
  for (const Update<T>& update : updates_of<T>()) {
    together = group[0];
    for (int lane = 0; lane < 32; ++lane) {
      together = update.apply(together, group[lane * 3 + 1]);
    }
    const T alone = update.apply(x[0], x[1]);
    values.insert(values.end(), {x[0], alone, together, x[0], alone, together});
  }
  const bool swaps = x[1] == x[2];
  const T last = swaps ? x[0] : x[1];
  for (int space = 0; space < 2; ++space) {
    values.insert(values.end(), {x[0], x[1], T(swaps), x[1], last});
  }
  values.insert(values.end(), {last, thread % 32 == 0 ? together : x[0]});
  return values;
}

class Atomics : public StdlibTest {
 protected:
  template <class T>
  void check_all() {
    constexpr size_t threads = 32 * 40;
    Random random(11);
    std::vector<T> in(3 * threads);
    for (size_t i = 0; i < in.size(); ++i) {
      if (i % 3 == 2 && random.between(0, 1) == 0) {
        in[i] = in[i - 1];
      } else if constexpr (std::is_integral_v<T>) {
        // Sparse and dense groups, so that 32 ands or ors leave some bits.
        const T edges[] = {0, T(-1), std::numeric_limits<T>::min(),
                           std::numeric_limits<T>::max()};
        const T bit = T(uint64_t{1} << random.between(0, 8 * sizeof(T) - 1));
        const T choices[] = {T(random.bits()), bit, T(~bit),
                             edges[random.between(0, 3)]};
        in[i] = choices[i / (3 * 32) % 4];
      } else {
        // Any order of adding these is exact.
        in[i] = (T(random.between(0, 2000)) - 1000) / 8;
      }
    }
    std::vector<T> expected;
    for (size_t thread = 0; thread < threads; ++thread) {
      const std::vector<T> values = expected_for(in, thread);
      expected.insert(expected.end(), values.begin(), values.end());
    }
    const size_t results = expected.size() / threads;
    const std::string body =
        formatted("#define RESULTS {}\n{}", results, body_for<T>());
    const std::string type(msl_name_of(dtype_of<T>()));
    EXPECT_TRUE(all_equal(evaluate(type, body, in, results), expected));
  }
};
METALLOID_ON_EVERY_DEVICE(Atomics);

TEST_P(Atomics, Int) { check_all<int32_t>(); }
TEST_P(Atomics, Float) { check_all<float>(); }
TEST_P(Atomics, SlowUlong) { check_all<uint64_t>(); }
TEST_P(Atomics, SlowUint) { check_all<uint32_t>(); }
TEST_P(Atomics, SlowLong) { check_all<int64_t>(); }

const std::string other_spellings = counted(R"(
  device atomic_int* cell = (device atomic_int*)(out + 24);
  constexpr memory_order order = memory_order_seq_cst;
#define UPDATE(call) atomic_store(cell, in[0]); call; *out++ = atomic_load(cell);
#define FETCH(name) UPDATE(*out++ = atomic_##name(cell, in[1]))
#define SWAP(name, ...) UPDATE(int seen = in[2] % 2 + in[0]; name(cell, &seen, __VA_ARGS__))
  FETCH(fetch_add) FETCH(fetch_sub) FETCH(fetch_min) FETCH(fetch_max)
  FETCH(fetch_and) FETCH(fetch_or) FETCH(fetch_xor) FETCH(exchange)
  UPDATE(atomic_min(cell, in[1])) UPDATE(atomic_min_explicit(cell, in[1], order))
  UPDATE(atomic_max(cell, in[1])) UPDATE(atomic_max_explicit(cell, in[1], order))
  { SWAP(atomic_compare_exchange_weak, in[1]) }
  { SWAP(atomic_compare_exchange_strong, in[1]) }
  { SWAP(atomic_compare_exchange_strong_explicit, in[1], order, order) }
  threadgroup atomic_bool flags[32];
  atomic_store(flags + position % 32, in[0] < 0);
  atomic_thread_fence(mem_flags::mem_threadgroup, order, thread_scope_threadgroup);
  *out = atomic_exchange(flags + position % 32, in[1] < 0);
  *out += 2 * atomic_load(flags + position % 32);
)");

TEST_P(Atomics, OtherSpellings) {
  const std::vector<int32_t> in = Random(13).integers<int32_t>(3 * 256);
  std::vector<int32_t> expected;
  for (size_t i = 0; i < in.size(); i += 3) {
    const int32_t a = in[i];
    const int32_t b = in[i + 1];
    for (const Update<int32_t>& update : updates_of<int32_t>()) {
      expected.insert(expected.end(), {a, update.apply(a, b)});
    }
    const int32_t swapped = in[i + 2] % 2 == 0 ? b : a;
    expected.insert(
        expected.end(),
        {a, b, std::min(a, b), std::min(a, b), std::max(a, b), std::max(a, b),
         swapped, swapped, swapped, (a < 0) + 2 * (b < 0), swapped});
  }
  EXPECT_TRUE(all_equal(evaluate("int", other_spellings, in, 25), expected));
}

}  // namespace
}  // namespace metalloid::test
