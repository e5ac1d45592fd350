#include "support/fixture.h"

namespace metalloid::test {
namespace {

using AddressTables = DeviceTest;
METALLOID_ON_EVERY_DEVICE(AddressTables);

constexpr std::string_view source = R"(
#include <metal_stdlib>
using namespace metal;
using Row = device int*;
struct Inner { array<device int*, 2> rows [[id(0)]]; };
struct Outer { Inner inner; };
typedef struct { Row rows[2]; } Named;

// The first row is y itself.
#define KERNEL(name, parameter, rows)                                      \
  kernel void name(device int* y, parameter, uint i [[thread_position_in_grid]]) { \
    y[i] = 1;                                                              \
    rows[0][i] = rows[1][i];                                               \
    y[i] += 10;                                                            \
  }
KERNEL(pointers, device int* const device* table, table)
KERNEL(aliases, constant Row table[], table)
KERNEL(nested, constant Outer& table, table.inner.rows)
KERNEL(named, constant Named& table, table.rows)

struct Plain {
  static constant constexpr int count = 2 * 1;
  using Cursor = device int*;
  array<int, 2 * count> values;
  int first(device int* p) const constant { return p[0] * values[0]; }
};
kernel void plain(device int* y, constant Plain& table) { y[0] = table.first(y); }
)";

TEST_P(AddressTables, MayPointIntoOtherArguments) {
  const Library library = compile(source);
  auto expected = Random(1).integers<int>(500, 1000);
  const Array x = upload(expected);
  for (int& value : expected) {
    value += 10;
  }
  for (const char* name : {"pointers", "aliases", "nested", "named"}) {
    SCOPED_TRACE(name);
    const Kernel kernel = library.kernel(name);
    const Plan plan = kernel.plan(Threads{500});
    const Array y = poisoned<int>(500);
    const Array table =
        upload<uint64_t>({reinterpret_cast<uintptr_t>(y.data()),
                          reinterpret_cast<uintptr_t>(x.data())});
    const auto launch = [&] { kernel.launch(plan, {y, table}); };
    if (GetParam() == "metal") {
      EXPECT_TRUE(
          throws<ArgumentError>(launch, {{"holds addresses", "Metal"}}));
      continue;
    }
    const ExpectedError refusal = {{"table", "holds addresses"}};
    EXPECT_TRUE(throws<ArgumentError>([&] { kernel.check(plan, {y, table}); },
                                      refusal));
    EXPECT_TRUE(
        throws<ArgumentError>([&] { kernel.tune(plan, {y, table}); }, refusal));
    EXPECT_TRUE(throws<ArgumentError>([&] { kernel.bench(plan, {y, table}); },
                                      refusal));
    launch();
    EXPECT_TRUE(all_equal(y, expected));
  }
}

TEST_P(AddressTables, MethodsAndProductsAreNoPointers) {
  const Kernel kernel = compile(source).kernel("plain");
  EXPECT_TRUE(kernel
                  .check(kernel.plan(Threads{1}),
                         {upload<int>({3}), upload<int>({5, 0, 0, 0})})
                  .ok());
}

}  // namespace
}  // namespace metalloid::test
