// MSL that a C++ compiler would reject, or would take to mean something else.
#include "frontend/probe.h"

namespace metalloid::test {
namespace {

using Constructs = ProbeTest;
METALLOID_ON_EVERY_DEVICE(Constructs);

TEST_P(Constructs, ShiftsAndDivision) {
  check("template <class T> T quotient(T a, T b) { return a / b; }", R"(
    uint one = in[1];
    say(one << 33); say(one << in[4] * 8 + 2); say(ulong(one) << 33 >> 32);
    say(-8 >> in[1] + 32); one <<= 35 * in[1]; say(one);
    int unknown = in[7] / in[0] + in[7] % in[0] + INT_MIN / -in[1];
    unknown /= in[0];
    say(unknown == 123456789 ? 0 : 1);
    say(100 / in[5] / in[2] * 3); say(in[7] % in[4] << 1); say(-in[7] / +in[2]);
    struct Local { uint up(uint a, uint n) const { return a << n; } };
    say(Local().up(1, 32 + in[3]));
    say(quotient(float(in[3]), 2.0f)); say(3.0 / (float)in[2]);
  )",
        {2, 4, 2, -4, 8, 1, 30, 6, -3, 8, 1.5, 1.5});
}

TEST_P(Constructs, CastsSaturateInEverySpelling) {
  check("typedef uchar byte; template <class T> T to(float x) { return T(x); }",
        R"(
    float big = 300.0 * in[1];
    say((char)big); say(static_cast<uchar>(-big)); say(byte(big)); say(to<short>(big * big));
    say((unsigned char)(char)-big); say(-(char)big + 1); say((uchar)big * 2);
    int T = in[5];
    say((T) - 1); say(sizeof(int) * 2);
  )",
        {127, 0, 255, 32767, 128, -126, 510, 4, 8});
}

TEST_P(Constructs, ApplesLaneNumberNeedsNoOtherSimdOperation) {
  check("", "say(1 + __metal_get_thread_index_in_simdgroup(ushort()));", {1});
}

TEST_P(Constructs, LiteralsAreNeverDouble) {
  check("constant float third = 1.0 / 3.0; constant half tiny = 0.5h;", R"(
    say(0.1f == 0.1); say(sizeof(1e3)); say(sizeof(1.5h)); say(sizeof(2.0bf));
    say(0xbf); say(0x1p-2); say(third == 1.0f / 3.0f); say(tiny);
  )",
        {1, 4, 2, 2, 191, 0.25, 1, 0.5});
}

TEST_P(Constructs, HalfMeetsOtherTypes) {
  check(R"(
    struct Wide { float x; Wide(half h) : x(h) {} };
    float pick(float) { return 1; }
    float pick(Wide) { return 2; }
    struct Block { union { struct { half d, m; }; uint bits; }; };
  )",
        R"(
    half h = in[3];
    say(in[1] ? h : 0); say(in[0] ? h : in[0] ? 7 : 2.5f); say(sizeof(in[1] ? 1 : h));
    device const int* p = in[1] ? in : 0; say(p[2]);
    int a = 0, b = 0; (in[0] ? a : b) = 9; say(b - a);
    say(pick(h));
    Block block; block.bits = 0x40003c00u * in[1]; say(block.d + block.m);
  )",
        {3, 2.5, 2, 2, 9, 1, 3});
}

TEST_P(Constructs, SwizzlesBesideFieldsOfTheSameName) {
  check("struct Pair { int xy; };", R"(
    float4 v = float4(in[1], in[2], in[3], in[4]);
    v.zw = v.yx; v.xz += float2(10, 20);
    say(v.x); say(v.z); say(v.w); say(v.abgr.yx.x);
    Pair pair = {5}; pair.xy += 1; float2 xy = v.xy; v.xy = xy.yx;
    thread float4* p = &v;
    say(pair.xy); say(p->xy.x);
  )",
        {11, 22, 1, 22, 6, 2});
}

TEST_P(Constructs, MethodsAndOverloadsByAddressSpace) {
  check(R"(
    struct Cell {
      int value;
      int get() const thread { return value; }
      int get() const device { return value; }
      int get() constant { return value; }
    };
    int first(device const int* p) { return p[0]; }
    int first(int constant* q) { return q[0]; }
    template <class T> struct Pointee;
    template <class T> struct Pointee<device T*> { using type = T; };
    template <class T> struct Pointee<thread T*> { using type = T; };
    constant int table[] = {4, 5, 6};
    constant float2 corner(1, 2);
    struct Limits { static constant const float top = 8; };
  )",
        R"(
    say(Cell{3}.get()); say(first(in + 2)); say(first(table + in[1]));
    say(sizeof(Pointee<thread short*>::type)); say(corner.y); say(min(Limits::top, 9.0));
    float threadgroup a[4], *p = a + 1, b;
    threadgroup int zeros[3] = {7};
    *p = in[6]; b = 2; say(a[1] + b); say(sizeof(a)); say(zeros[0] + zeros[2]);
  )",
        {3, 2, 5, 2, 2, 8, 8, 16, 7});
}

TEST_P(Constructs, ClangsDialect) {
  check(R"(
    struct Point { Point() = default; int x, y; };
    struct Twice {
      template <class T> int operator()(T) { return 1; }
      template <> int operator()(float) { return 2; }
    };
    int blockIdx(int concept) { return concept + 1; }
  )",
        R"(
    int filled[4] = {[0 ... 3] = in[5]};
    Point p = {1, 2}; p = (Point){p.y, 7};
    say(filled[3]); say(p.x + p.y); say(Twice()(1) * 10 + Twice()(1.0));
    say(::blockIdx(in[1]));
    int sum = 0, min = in[1], max = in[5];
    
    #pragma clang loop unroll(full)
    for (int i = 0; i < 4; ++i) sum += i;
    say(sum); say(min < 3 && max > (2));
  )",
        {5, 9, 12, 2, 6, 1});
}

TEST_P(Constructs, AtomicsThatNeedACompareExchangeLoop) {
  check("", R"(
    device atomic_float* cell = (device atomic_float*)out;
    say(in[2]);
    say(atomic_fetch_max_explicit(cell, float(in[5]), memory_order_relaxed));
    say(atomic_fetch_min_explicit(cell, float(in[3]), memory_order_relaxed));
  )",
        {3, 2, 5});
}

TEST_P(Constructs, AKernelMayShareALibraryFunctionsName) {
  const Library library = compile(R"(
    using namespace metal;
    kernel void mix(device int* out) { *out = 1; }
    namespace inner { kernel void step(device int* out) { *out = 2; } }
  )");
  int32_t expected = 0;
  for (const std::string& name : library.names()) {
    const Kernel kernel = library.kernel(name);
    const Array out = poisoned<int32_t>(1);
    kernel.launch(kernel.plan(Threads{1}), {out});
    EXPECT_TRUE(all_equal(out, std::vector<int32_t>{++expected}));
  }
  EXPECT_EQ(expected, 2);
}

}  // namespace
}  // namespace metalloid::test
