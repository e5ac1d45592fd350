// What would give a wrong result if the CPU mixed up threads that share a
// vector, or lost their variables at a wait. Each kernel means the same on any
// device.
#include <algorithm>
#include <functional>

#include "base/environment.h"
#include "base/format.h"
#include "support/fixture.h"

namespace metalloid::test {
namespace {

constexpr uint32_t thread_count = 150;
constexpr uint32_t group_size = 64;
constexpr uint32_t untouched = 0xffffffff;

/// The kernels' `n`.
constexpr uint32_t five = 5;

uint32_t in(uint32_t index) { return hash_of(index) % 1000; }

struct Thread {
  uint32_t i;
  uint32_t t = i % group_size;
  uint32_t lane = t % 32;

  /// The thread at the other end of its group.
  uint32_t mirror =
      i - t + std::min(group_size, thread_count - (i - t)) - 1 - t;

  /// Of `term(j)` over the threads j of its SIMD group.
  uint32_t simd_sum(const std::function<uint32_t(uint32_t)>& term) const {
    uint32_t sum = 0;
    for (uint32_t j = i - lane; j < std::min(i - lane + 32, thread_count);
         ++j) {
      sum += term(j);
    }
    return sum;
  }
};

struct Case {
  std::string name;
  std::string body;
  std::function<uint32_t(Thread)> expected;
};

constexpr std::string_view helpers = R"(
#include <metal_stdlib>
using namespace metal;
#define WAIT threadgroup_barrier(mem_flags::mem_threadgroup)
constant uint limit = 7;
void bump(thread uint& x, uint by) { x += by; }
uint total_of(uint x) { return simd_sum(x); }
bool simd_shuffle(bool x, ushort lane) { return simd_shuffle(uint(x), lane); }
uint simd_xor(uint x) { return simd_sum(x); }
struct Holder { thread uint& held; };
struct Feeder { uint value; void operator|(thread uint& x) const thread { x = value; } };
struct Ring { uint value; thread uint* own; Ring(uint v) thread : value(v), own(&value) {} };
struct Pair { uint first; uint second[2]; };
struct Note { device uint* to; ~Note() thread { *to += 1; } };
)";

std::string source_of(const std::vector<Case>& cases) {
  std::string text(helpers);
  for (const Case& each : cases) {
    text += formatted(
        "kernel void {}(device uint* out, device const uint* in, constant "
        "uint& n,\n"
        "  uint i [[thread_position_in_grid]], uint t "
        "[[thread_index_in_threadgroup]],\n"
        "  uint lane [[thread_index_in_simdgroup]], uint size "
        "[[threads_per_threadgroup]]) {{\n{}\n}}\n",
        each.name, each.body);
  }
  return text;
}

class LoopsAndFibers : public DeviceTest {
 protected:
  void expect_all(const std::vector<Case>& cases) const {
    const Library library = compile(source_of(cases));
    std::vector<uint32_t> inputs(thread_count + 64);
    for (uint32_t index = 0; index < inputs.size(); ++index) {
      inputs[index] = in(index);
    }
    for (const Case& each : cases) {
      const Kernel kernel = library.kernel(each.name);
      const Plan plan =
          kernel.plan(Threads{thread_count}, GroupSize{group_size});
      const Array out = poisoned<uint32_t>(thread_count);
      kernel.launch(plan, {out, upload(inputs), five});
      std::vector<uint32_t> expected(thread_count);
      for (uint32_t i = 0; i < thread_count; ++i) {
        expected[i] = each.expected({i});
      }
      EXPECT_TRUE(all_equal(out, expected)) << each.name;
      if (on_cpu() && environment_variable("METALLOID_CPU_PASS") != "0") {
        EXPECT_TRUE(plan.method.starts_with("as vectors"))
            << each.name << " runs " << plan.method;
      }
    }
  }
};
METALLOID_ON_EVERY_DEVICE(LoopsAndFibers);

TEST_P(LoopsAndFibers, EachThreadKeepsItsOwnVariables) {
  const auto plus_five = [](Thread me) { return in(me.i) + 5; };
  expect_all({
      {"by_reference",
       R"(uint a = n, b = n, c = n, d = n, e = n, f = n; bump(a, in[i]); thread uint* p = &b;
          auto& r = c; (in[i] % 2 ? d : e) += in[i]; (thread int&)f += in[i];
          WAIT; *p += in[i]; r += in[i]; WAIT; out[i] = a + b + c + d + e + f;)",
       [](Thread me) { return 5 * in(me.i) + 30; }},
      {"by_a_member",
       "uint a = n; Holder h{a}; WAIT; h.held += in[i]; WAIT; out[i] = a;",
       plus_five},
      {"by_an_operator", "uint a = n; Feeder{in[i] + 5} | a; WAIT; out[i] = a;",
       plus_five},
      {"into_itself",
       "Ring r(in[i]); WAIT; *r.own += n; WAIT; out[i] = r.value;", plus_five},
      {"into_an_array",
       R"(auto pair = Pair{in[i], {n, 0}}; uint list[] = {in[i], 0}; thread uint* p = pair.second;
          thread uint* q = list; WAIT; uint other[2] = {i, i}; out[i] = p[0] + q[other[t % 2] - i];)",
       plus_five},
      {"set_in_steps",
       R"(uint step = 1; uint a = i + step; in += i; step = 4; WAIT;
          a += step; uint2 v = n; v.y = t; WAIT; out[i] = *in + a - i + v.y + v.x;)",
       [](Thread me) { return in(me.i) + 10 + me.t; }},
      {"by_decltype",
       "uint a = in[i]; WAIT; decltype(a) b = a; b += n; WAIT; out[i] = 2 * b "
       "- a - n;",
       plus_five},
      {"not_a_number",
       "constexpr Pair first = {5, {0, 0}}; auto pair = first; pair.first += "
       "n; WAIT; out[i] = in[i] + pair.first - n;",
       plus_five},
  });
}

TEST_P(LoopsAndFibers, ThreadsTakeTheirOwnWays) {
  expect_all({
      {"uniform_loop",
       R"(threadgroup uint tile[64]; uint x = in[i];
          for (uint turn = 0; ; ++turn) {
            if (turn == 1) continue;
            if (turn > in[0] % 2 * 0 + 3) break;
            tile[t] = x + turn; WAIT; x = tile[size - 1 - t]; WAIT;
          }
          out[i] = x;)",
       [](Thread me) { return in(me.mirror) + 5; }},
      {"returns_first",
       R"(threadgroup uint tile[64]; tile[t] = in[i]; if (i % 3 == 0) return;
          WAIT; out[i] = tile[size - 1 - t] + simd_sum(1u);)",
       [](Thread me) {
         return me.i % 3 == 0
                    ? untouched
                    : in(me.mirror) +
                          me.simd_sum([](uint32_t j) { return j % 3 != 0; });
       }},
      {"beside_an_overload", "out[i] = simd_shuffle(in[i], 1);",
       [](Thread me) { return in(me.i - me.lane + 1); }},
      {"all_return",
       "if (i < 1000) return; uint far = in[n << 28]; WAIT; out[i] = far;",
       [](Thread) { return untouched; }},
      {"uneven_loop",
       R"(uint sum = 0, turns = 0;
          do { if (++turns == 2) continue; sum += simd_sum(1u); } while (turns <= in[i] % 4);
          out[i] = sum * 10 + turns;)",
       [](Thread me) {
         uint32_t sum = 0;
         for (uint32_t turn = 1; turn <= in(me.i) % 4 + 1; ++turn) {
           sum += me.simd_sum(
               [&](uint32_t j) { return turn != 2 && turn <= in(j) % 4 + 1; });
         }
         return sum * 10 + in(me.i) % 4 + 1;
       }},
      {"counts_in_group",
       R"(threadgroup atomic_uint count; if (t == 0) atomic_store_explicit(&count, 0, memory_order_relaxed);
          WAIT; atomic_fetch_max_explicit(&count, t, memory_order_relaxed);
          WAIT; atomic_fetch_add_explicit(&count, 2, memory_order_relaxed);
          WAIT; out[i] = atomic_load_explicit(&count, memory_order_relaxed);)",
       [](Thread me) { return me.i < 128 ? 191 : 65; }},
  });
}

TEST_P(LoopsAndFibers, AWaitMayStandAnywhere) {
  const auto own = [](Thread me) { return in(me.i); };
  const auto sum = [](Thread me) { return me.simd_sum(in); };
  std::string many_waits;
  for (int count = 0; count < 33; ++count) {
    many_waits += "out[i] = simd_sum(in[i]);";
  }
  expect_all({
      {"many_waits", many_waits, sum},
      {"in_a_function", "out[i] = total_of(in[i]);", sum},
      {"overloaded", "out[i] = ::simd_xor(in[i]);", sum},
      {"another_type", "out[i] = simd_shuffle(true, 0) ? in[i] : 0;", own},
      {"in_an_arm", "out[i] = n > 0 ? simd_sum(in[i]) : 0;", sum},
      {"in_a_switch", "switch (n) { case 5: out[i] = simd_sum(in[i]); }", sum},
      {"by_data", "if (in[i] < 1000) { WAIT; } out[i] = in[i];", own},
      {"hides_a_global",
       "uint a = i + limit; WAIT; const uint limit = 1; WAIT; out[i] = in[a - "
       "7 * limit];",
       own},
      {"with_a_lambda",
       "uint a = i; auto get = [&] { return in[a]; }; WAIT; out[i] = get();",
       own},
      {"polls_through_a_cast",
       "uint x = (uint)atomic_load_explicit((device const atomic_uint*)in + i, "
       "memory_order_relaxed); out[i] = simd_sum(x);",
       sum},
      {"with_a_destructor", "Note note{out + i}; WAIT; out[i] = in[i] - 1;",
       own},
  });
}

TEST_P(LoopsAndFibers, GuardsAndIndicesKeepTheirMeaning) {
  const auto within = [](uint32_t low, uint32_t high) {
    return [=](Thread me) {
      return me.i >= low && me.i < high ? in(me.i) : untouched;
    };
  };
  expect_all({
      {"both_ends", "if (i < n || 140 <= i) return; out[i] = in[i];",
       within(5, 140)},
      {"equal", "const int j = i; if (n > 1 && j == n * 20) out[j] = in[j];",
       within(100, 101)},
      {"never", "if (i > 100 && i < n) out[i] = in[i];", within(0, 0)},
      {"then_data", "if (t >= n && in[i] % 2) out[i] = 1; else out[i] = 2;",
       [](Thread me) { return me.t >= 5 && in(me.i) % 2 != 0 ? 1 : 2; }},
      {"wrapped_test", "if (i - n < 100) out[i] = in[i];", within(5, 105)},
      {"narrow_test", "char j = i; if (j < int(n)) out[i] = 1;",
       [](Thread me) { return me.i < 5 || me.i > 127 ? 1 : untouched; }},
      {"moved_test", "i = 149 - i; if (i < n) out[i] = in[i];", within(0, 5)},
      {"wrapped_index",
       "uint back = 0u - n; if (i >= n) out[i + 0x80000000u + n * 0x80000000u] "
       "= in[i + back] + (in + 40)[int(i) - 45];",
       [](Thread me) { return me.i >= 5 ? 2 * in(me.i - 5) : untouched; }},
      {"negative_index",
       "device const uint* end = in + 200; out[i] = end[int(i) - 200];",
       within(0, 150)},
  });
}

TEST_P(LoopsAndFibers, AliasedBuffersSeeEachOthersStores) {
  const Library library = compile(source_of({
      {"whole", "if (i < 1000) { out[i] = in[i] + 1; out[i] = in[i] * n; }"},
      {"waits", "uint x = in[i]; out[i] = x + 1; WAIT; out[i] = in[i] * n;"},
  }));
  for (const std::string& name : library.names()) {
    std::vector<uint32_t> values = Random(1).integers<uint32_t>(thread_count);
    const Array both = upload(values);
    const Kernel kernel = library.kernel(name);
    kernel.launch(kernel.plan(Threads{thread_count}, GroupSize{group_size}),
                  {both, both, five});
    for (uint32_t& value : values) {
      value = (value + 1) * five;
    }
    EXPECT_TRUE(all_equal(both, values)) << name;
  }
}

TEST_P(LoopsAndFibers, AnIndexPastTwoToThe31IsNotNegativeSlow) {
  const Library library = compile(R"(
      kernel void far(device uchar* bytes, constant uint& start,
                      uint i [[thread_position_in_grid]]) { bytes[start + i] = i + 1; })");
  constexpr uint32_t start = (1U << 31) + 100;
  const Array bytes = device().empty({start + 3}, DType::uint8);
  const Kernel far = library.kernel("far");
  const Array end =
      device().wrap({.data = static_cast<std::byte*>(bytes.data()) + start,
                     .shape = {3},
                     .dtype = DType::uint8});
  poison(end);
  far.launch(far.plan(Threads{3}), {bytes, start});
  EXPECT_TRUE(all_equal(end, std::vector<uint8_t>{1, 2, 3}));
}

}  // namespace
}  // namespace metalloid::test
