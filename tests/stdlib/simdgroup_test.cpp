#include <algorithm>
#include <functional>
#include <span>

#include "base/format.h"
#include "stdlib/evaluate.h"

namespace metalloid::test {
namespace {

/// A thread's inputs. Any product of factors is exact, even as a half.
struct Lane {
  int32_t value, factor, is_active;
};

/// What one lane sees of its SIMD group or quad.
struct View {
  std::span<const Lane> lanes;
  int self;
  /// The same in all lanes, and below their count.
  int delta;

  int width() const { return static_cast<int>(lanes.size()); }
  int value_at(int lane) const {
    return lanes[(lane + width()) % width()].value;
  }

  /// Of the active lanes before `end`.
  int fold(int end, int start,
           const std::function<int(int, const Lane&)>& step) const {
    for (const Lane& lane : lanes.first(end)) {
      start = lane.is_active != 0 ? step(start, lane) : start;
    }
    return start;
  }

  int votes(const std::function<bool(const Lane&)>& holds) const {
    uint32_t bits = 0;
    for (int i = 0; i < width(); ++i) {
      bits |= uint32_t{lanes[i].is_active != 0 && holds(lanes[i])} << i;
    }
    return static_cast<int>(bits);
  }

  int first() const {
    return static_cast<int>(std::ranges::find(lanes, 1, &Lane::is_active) -
                            lanes.begin());
  }

  /// The lane `offset` away in a run of `modulo`, or past its edge a factor.
  int filled(int offset, int modulo) const {
    const int index = self % modulo + offset;
    const Lane& source =
        lanes[self - self % modulo + (index + modulo) % modulo];
    return index < 0 || index >= modulo ? source.factor : source.value;
  }
};

enum class Needs : uint8_t { nothing, integers, every_lane, fibers };

struct Operation {
  Needs needs;
  /// `{0}` is "simd" or "quad".
  const char* call;
  int (*expected)(const View& v);
};

#define OPERATION(needs, call, ...)                                       \
  Operation {                                                             \
    Needs::needs, call,                                                   \
        []([[maybe_unused]] const View& v) -> int { return __VA_ARGS__; } \
  }
#define FOLD(end, start, ...) \
  v.fold(end, start, [](int a, const Lane& b) { return __VA_ARGS__; })
#define VOTES(...) \
  v.votes([]([[maybe_unused]] const Lane& b) { return __VA_ARGS__; })

// clang-format off
const Operation operations[] = {
    OPERATION(nothing, "LAST({0}_sum(x))", FOLD(v.width(), 0, a + b.value)),
    OPERATION(nothing, "LAST({0}_product(f))", FOLD(v.width(), 1, a * b.factor)),
    OPERATION(nothing, "LAST({0}_min(x))", FOLD(v.width(), 99, std::min(a, b.value))),
    OPERATION(nothing, "LAST({0}_max(x))", FOLD(v.width(), -99, std::max(a, b.value))),
    OPERATION(integers, "LAST({0}_and(x))", FOLD(v.width(), -1, a & b.value)),
    OPERATION(integers, "LAST({0}_or(x))", FOLD(v.width(), 0, a | b.value)),
    OPERATION(integers, "LAST({0}_xor(x))", FOLD(v.width(), 0, a ^ b.value)),
    OPERATION(nothing, "LAST({0}_prefix_inclusive_sum(x))", FOLD(v.self + 1, 0, a + b.value)),
    OPERATION(nothing, "LAST({0}_prefix_exclusive_sum(x))", FOLD(v.self, 0, a + b.value)),
    OPERATION(nothing, "LAST({0}_prefix_inclusive_product(f))", FOLD(v.self + 1, 1, a * b.factor)),
    OPERATION(nothing, "LAST({0}_prefix_exclusive_product(f))", FOLD(v.self, 1, a * b.factor)),
    OPERATION(nothing, "LAST({0}_broadcast_first(x))", v.value_at(v.first())),
    OPERATION(nothing, "{0}_is_first()", v.first() == v.self),
    OPERATION(nothing, "{0}_vote::vote_t({0}_ballot(in[0] < 0))", VOTES(b.value < 0)),
    OPERATION(nothing, "{0}_vote::vote_t({0}_active_threads_mask())", VOTES(true)),
    OPERATION(nothing, "{0}_any(in[0] > 17)", VOTES(b.value > 17) != 0),
    OPERATION(nothing, "{0}_all(in[0] < 18)", VOTES(b.value >= 18) == 0),
    OPERATION(every_lane, "LAST({0}_broadcast(x, {0}_delta))", v.value_at(v.delta)),
    OPERATION(every_lane, "LAST({0}_shuffle(x, ({0}_delta + 3 * position) % {0}_width))", v.value_at(v.delta + 3 * v.self)),
    OPERATION(every_lane, "LAST({0}_shuffle_up(x, {0}_delta))", v.value_at(v.self < v.delta ? v.self : v.self - v.delta)),
    OPERATION(every_lane, "LAST({0}_shuffle_down(x, {0}_delta))", v.value_at(v.self + v.delta < v.width() ? v.self + v.delta : v.self)),
    OPERATION(every_lane, "LAST({0}_shuffle_xor(x, {0}_delta))", v.value_at(v.self ^ v.delta)),
    OPERATION(every_lane, "LAST({0}_shuffle_rotate_up(x, {0}_delta))", v.value_at(v.self - v.delta)),
    OPERATION(every_lane, "LAST({0}_shuffle_rotate_down(x, {0}_delta))", v.value_at(v.self + v.delta)),
    OPERATION(fibers, "LAST({0}_shuffle_and_fill_up(x, f, {0}_delta))", v.filled(-v.delta, v.width())),
    OPERATION(fibers, "LAST({0}_shuffle_and_fill_down(x, f, {0}_delta))", v.filled(v.delta, v.width())),
    OPERATION(fibers, "LAST({0}_shuffle_and_fill_up(x, f, {0}_delta / 2, {0}_width / 2))", v.filled(-(v.delta / 2), v.width() / 2)),
    OPERATION(fibers, "LAST({0}_shuffle_and_fill_down(x, f, {0}_delta / 2, {0}_width / 2))", v.filled(v.delta / 2, v.width() / 2)),
    OPERATION(fibers, "{0}_is_helper_thread()", false),
};
// clang-format on

struct Choice {
  bool has_integers = true;

  /// Without them, the CPU runs the kernel as loops, which have other code.
  bool has_fibers = true;

  /// As loops, each operation takes a second to compile. Both widths share
  /// their code, and the random programs run it for 32 lanes.
  std::vector<int> widths() const {
    return has_fibers ? std::vector{32, 4} : std::vector{4};
  }

  bool takes(const Operation& operation) const {
    return (has_integers || operation.needs != Needs::integers) &&
           (has_fibers || operation.needs != Needs::fibers);
  }
};

bool is_divergent(const Operation& operation) {
  return operation.needs < Needs::every_lane;
}

std::string body_for(Choice choice) {
  std::string uniform =
      "const T x = MAKE(in[0]), f = MAKE(in[1]);\n"
      "const ushort simd_width = 32, simd_delta = make_uniform(position / 32 % "
      "32);\n"
      "const ushort quad_width = 4, quad_delta = simd_delta % 4;\n";
  std::string divergent;
  int index = 0;
  for (const int width : choice.widths()) {
    for (const Operation& operation : operations) {
      if (choice.takes(operation)) {
        std::string call = operation.call;
        for (size_t at = 0; (at = call.find("{0}")) != std::string::npos;) {
          call.replace(at, 3, width == 32 ? "simd" : "quad");
        }
        (is_divergent(operation) ? divergent : uniform) +=
            formatted("out[{}] = {};\n", index++, call);
      }
    }
  }
  return formatted("{}if (in[2] != 0) {{\n{}}}\n", uniform, divergent);
}
const std::string every_operation = counted(body_for({}));

class Simdgroups : public StdlibTest {
 protected:
  /// A vector type has two components.
  void check_all(const std::string& type, Choice choice) {
    Random random(4);
    std::vector<Lane> lanes;
    std::vector<int32_t> in;
    for (size_t i = 0; i < size_t{32} * 64; ++i) {
      const int32_t sign = random.bits() % 2 == 0 ? 1 : -1;
      lanes.push_back({static_cast<int32_t>(random.between(0, 40)) - 20,
                       i % 5 == 0 ? 2 * sign : sign,
                       random.bits() % 8 <= i / 32 % 8});
      in.insert(in.end(),
                {lanes[i].value, lanes[i].factor, lanes[i].is_active});
    }
    std::vector<int32_t> expected;
    for (int i = 0; i < static_cast<int>(lanes.size()); ++i) {
      for (const int width : choice.widths()) {
        const View view{std::span(lanes).subspan(i - i % width, width),
                        i % width, i / 32 % width};
        for (const Operation& operation : operations) {
          // A lane that is not active leaves the poison.
          if (choice.takes(operation)) {
            expected.push_back(is_divergent(operation) &&
                                       lanes[i].is_active == 0
                                   ? -1
                                   : operation.expected(view));
          }
        }
      }
    }
    const std::string start = formatted(
        "using T = {};\n{}", type,
        type.ends_with('2') ? "#define MAKE(x) T(1, x)\n#define LAST(v) v.y\n"
                            : "#define MAKE(x) T(x)\n#define LAST(v) v\n");
    EXPECT_TRUE(all_equal(evaluate("int", start + body_for(choice), in,
                                   expected.size() / lanes.size()),
                          expected));
  }
};
METALLOID_ON_EVERY_DEVICE(Simdgroups);

TEST_P(Simdgroups, Int) { check_all("int", {}); }
TEST_P(Simdgroups, SlowHalf2) { check_all("half2", {.has_integers = false}); }
TEST_P(Simdgroups, SlowShortAsLoops) {
  check_all("short", {.has_fibers = false});
}

const std::string matrix_calls = counted(R"(
  threadgroup float tile[96];
  for (int i = 0; i < 3; ++i) tile[position * 3 + i] = in[i];
  simdgroup_barrier(mem_flags::mem_threadgroup);
  simdgroup_float8x8 a, b, c(7.0f);
  simdgroup_load(a, inputs);
  simdgroup_load(b, tile, 10, ulong2(2, 1), true);
  simdgroup_multiply_accumulate(c, a, b, c);
  simdgroup_store(c, outputs);
  simdgroup_multiply(c, a, make_filled_simdgroup_matrix<float, 8, 8>(2.0f));
  simdgroup_store(c, outputs + 64, 8, ulong2(0), true);
)");

TEST_P(Simdgroups, Matrices) {
  std::vector<float> in;
  for (const int32_t value : Random(5).integers<int32_t>(96, 20)) {
    in.push_back(static_cast<float>(value));
  }
  std::vector<float> expected(128);
  for (int i = 0; i < 64; ++i) {
    expected[i] = i / 8 == i % 8 ? 7 : 0;
    for (int k = 0; k < 8; ++k) {
      expected[i] += in[i / 8 * 8 + k] * in[(i % 8 + 1) * 10 + k + 2];
      expected[64 + i] += 2 * in[i % 8 * 8 + k];
    }
  }
  EXPECT_TRUE(all_equal(evaluate("float", matrix_calls, in, 4), expected));
}

}  // namespace
}  // namespace metalloid::test
