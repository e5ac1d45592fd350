// MSL that would compile as C++ and mean something else.
#include "frontend/probe.h"

namespace metalloid::test {
namespace {

using SameMeaning = ProbeTest;
METALLOID_ON_EVERY_DEVICE(SameMeaning);

TEST_P(SameMeaning, OverloadsThatSomethingElseTellsApart) {
  check(R"(
    int by_const(constant int*) { return 1; }
    int by_const(device int*) { return 2; }
    int by_type(const device int*) { return 3; }
    int by_type(thread float*) { return 4; }
    int by_count(const device int*) { return 5; }
    int by_count(thread int*, int) { return 6; }
    struct Cell {
      int get() { return 7; }
      int get() const { return 8; }
      int get() device { return 7; }
      int get() const device { return 8; }
    };
    constant int table[] = {0};
  )",
        R"(
    float x = 0; Cell cell;
    static_assert(is_same_v<decltype(out), device float*>, "");
    say(by_const(table)); say(by_const((device int*)out)); say(by_type(in)); say(by_type(&x));
    say(by_count(in)); say(by_count(nullptr, 0)); say(cell.get()); say(((const device Cell*)in)->get());
  )",
        {1, 2, 3, 4, 5, 6, 7, 8});
}

TEST_P(SameMeaning, ThreadgroupAfterTheTypeIsShared) {
  const Kernel kernel = compile(R"(
    kernel void reverse(device uint* out, uint i [[thread_index_in_threadgroup]]) {
      uint threadgroup tile[4], *last = tile + 3;
      tile[i] = i;
      metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
      out[i] = *(last - i);
    })")
                            .kernel("reverse");
  const Array out = poisoned<uint32_t>(4);
  kernel.launch(kernel.plan(Groups{1}, GroupSize{4}), {out});
  EXPECT_TRUE(all_equal(out, std::vector<uint32_t>{3, 2, 1, 0}));
}

TEST_P(SameMeaning, EveryFormOfSwizzleTargetWritesThrough) {
  check("", R"(
    int4 v = int4(in[0]);
    v.zw[in[1]] = 4; (v.yx) = int2(2, 1); v.wzy.y = 3;
    say(v.x); say(v.y); say(v.z); say(v.w);
    v.xy++; --v.zw; ((v.wx))[0] *= 5; v.abgr.xz += int2(1, 10);
    say(v.x); say(v.y); say(v.z); say(v.w); say(v.wzyx.zx[1]);
  )",
        {1, 2, 3, 4, 2, 13, 2, 16, 16});
}

TEST_P(SameMeaning, ArgumentsAndOperandsRunFromTheLeft) {
  check(R"(
    int next(thread int& s) { return ++s; }
    int digits(int a, int b) { return a * 10 + b; }
    struct Pair { float2 v; Pair(thread int& s) : v(next(s), next(s)) {} };
    struct Grid { int cells[3][3]; thread int& at(int i, int j) { return cells[i][j]; } };
  )",
        R"(
    int s = in[0];
    say(float2(next(s), next(s)).x); say(digits(next(s), next(s)));
    s = in[0]; say(half(next(s)) - half(next(s)) * 10);
    s = in[0]; say((float2(next(s)) / float2(next(s))).y);
    s = in[0]; say(digits(s, next(s))); say(digits(next(s), s)); say(half(s) - half(next(s)));
    s = in[0]; float2 v(next(s), next(s)); say(v.x); say(Pair(s).v.x);
    s = in[0]; say(in[0] && next(s) < next(s)); say(s);
    say(in[1] ? half(next(s)) - half(next(s)) : 0);
    Grid grid = {}; s = -in[1]; grid.at(next(s), next(s)) = 9; say(grid.cells[0][1]);
  )",
        {1, 34, -19, 0.5, 1, 22, -1, 1, 3, 0, 0, -1, 9});
}

TEST_P(SameMeaning, AVariableHidesATemplateOfItsName) {
  check(R"(
    struct Sizes { int length; };
    bool by_parameter(int i, int step) { return i / step < 2 && i > (1); }
    template <int min> bool by_template(int i) { return i % min < 2 || i > -1; }
    template <int N> constexpr constant int sum_to = N + sum_to<N - 1>;
    template <> constexpr constant int sum_to<0> = 0;
    template <class T, int N> T scale(T x) { return x * N; }
    long second(bool, long x) { return x; }
  )",
        R"(
    const int i = in[7];
    say(by_parameter(i, in[4])); say(by_template<4>(i));
    const Sizes sizes = {in[4]}; say(i / sizes.length < 2 && i > int(1));
    { const int scale = in[1]; say(i >> scale < 4 && i > (1)); say(second(scale < 2, i > (1))); }
    say(42 / scale<int, 2>(i)); say(60 / sum_to<3>);
    int first = 1, vec = in[2]; say(i / (vec) * vec);
  )",
        {1, 1, 1, 1, 1, 3, 10, 6});
}

TEST_P(SameMeaning, AVariableHidesATemplateHoweverItIsDeclared) {
  // Each is true, and gives 7 or 0 if the comparisons join the divisor.
  check(R"(
    template <class T, int N> T scale(T x) { return x * N; }
    template <class T, int N> T shrink(T x) { return x / N; }
    bool first(bool a, bool) { return a; }
    struct Late {
      bool test(int i) { return first(i / shrink < 2, i > (1)); }
      bool outside(int i);
      int shrink, length;
    };
    bool Late::outside(int i) { return i / length < 2 && i > (1); }
    struct Heir : Late { bool test(int i) { return first(i / length < 2, i > (1)); } };
    struct Sizes { static constexpr constant int step = 4; enum { min = 4 }; };
  )",
        R"(
    const int i = in[7], four = in[4];
    #define TEST(name) say(i / name < 2 && i > (1))
    { int other, scale; scale = four; TEST(scale); }
    { int scale(four); TEST(scale); }
    { int scale{four}; TEST(scale); }
    { int other(1), scale(four); TEST(scale); }
    { int const scale = four; TEST(scale); }
    { const int list[] = {four}; for (int scale : list) TEST(scale); }
    for (int scale = four; scale < 5; ++scale) if (in[0]) {} else TEST(scale);
    TEST(Sizes::step); TEST(Sizes::min);
    Heir heir; heir.shrink = heir.length = four;
    say(heir.Late::test(i)); say(heir.outside(i)); say(heir.test(i));
    say(14 / scale<int, 2>(i));
  )",
        std::vector<double>(13, 1));
}

TEST_P(SameMeaning, AnOperandEndsWhereItDoesInCpp) {
  check(R"(
    struct Traits { using Index = int; };
    template <class T> int less_one(int i) { return 12 / (typename T::Index(i)) - 1; }
    template <class T> int divided(int i) { return 12 / typename T::Index(i); }
    template <class... T> int counted(int i) { return i / sizeof...(T) + (sizeof...(T) - 1); }
    template <class T> struct Two { static T get() { return 2; } };
    template <template <class> typename Op> int by_parameter(int i) { return i / Op<int>::get(); }
    int by_name(thread vec<int, 2>& array) { return (12 / (array) - 1).x; }
    constant int count = 33;
  )",
        R"(
    const int i = in[4];
    say(less_one<Traits>(i)); say(divided<Traits>(i)); say(counted<int, int>(i));
    say(by_parameter<Two>(i)); say(12 / sizeof i + 1); say(i << ::count);
    int2 v = i; say(by_name(v)); say(12 / (Traits::Index)-i + 1);
    { decltype(v.x + 1) uniform = i; say(12 / (uniform) - 1); }
    switch (i) { case true ? 4 : 5: if (in[0]) { say(0); } say(5); }
    if (in[0]) __attribute__((opencl_unroll_hint(2))) for (int j = 0; j < 2; ++j) { say(0); }
    say(6);
  )",
        {2, 3, 3, 2, 4, 8, 2, -2, 2, 5, 6});
}

TEST_P(SameMeaning, ACastSaturatesHoweverItsTypeIsSpelt) {
  check(R"(
    namespace sizes { using Count = int; }
    struct Base { using Index = int; };
    struct Heir : Base { int get(float x) { return Index(x); } };
    template <class T> int dependent(float x) { return typename T::Index(x); }
    template <class T> struct Tools { static int second(int, int x) { return x; } };
    int third(bool, bool, int x) { return x; }
  )",
        R"(
    const float big = 1e10f * in[1];
    int i = in[1];
    typedef decltype(i) Local;
    #define TEST(...) say((__VA_ARGS__) == INT_MAX)
    TEST((int const)big); TEST((decltype(i))big); TEST(decltype(i)(big)); TEST(Local(big));
    TEST(static_cast<decltype(i)>(big)); TEST((make_signed_t<uint>)big); TEST(sizes::Count(big));
    TEST((Base::Index)big); TEST((Base::Index)(big)); TEST(Base::Index(big));
    TEST(Heir().get(big)); TEST(dependent<Base>(big));
    TEST(Tools<int>::second(i, big)); TEST(third(i < 2, i > 0, big));
  )",
        std::vector<double>(14, 1));
}

TEST_P(SameMeaning, ComparisonsAndAssignmentsInArgumentsRunFromTheLeft) {
  check(R"(
    int next(thread int& s) { return ++s; }
    int digits(int a, int b) { return a * 10 + b; }
    template <class T> struct Tools { static T digits(T a, T b) { return a * 10 + b; } };
  )",
        R"(
    int s = in[0]; say(digits(next(s) < 2, next(s) > 1));
    s = in[0]; say(digits(s += 1, s *= 3));
    s = in[0]; say(digits(s, s = 4));
    s = in[0]; say(Tools<int>::digits(next(s), next(s)));
  )",
        {11, 13, 4, 12});
}

TEST_P(SameMeaning, CodeInsideADeclarationIsMslToo) {
  check(R"(
    struct Cell { int x; };
    int doubled(float x) {
      struct { float half_of(float y) { return y / 2; } } tool = {};
      return tool.half_of(x) * 4;
    }
  )",
        R"(
    const float big = 1e10f * in[1];
    #define TEST(...) say((__VA_ARGS__) == INT_MAX)
    say(doubled(in[3]));
    struct Cell a{int(big)}; TEST(a.x);
    struct { int x; } b{int(big)}; TEST(b.x);
    typedef struct { int get(float x) { return x; } } Named; TEST(Named().get(big));
    struct Outer { struct Inner { int get(float x) { return x; } } inner; } c; TEST(c.inner.get(big));
    TEST([=, x = int(big)] { return x; }());
    threadgroup int tile[2], *last = tile + (int(big) == INT_MAX); say(last - tile);
  )",
        {6, 1, 1, 1, 1, 1, 1});
}

TEST_P(SameMeaning, ABitFieldIsDividedAndShiftedInPlace) {
  check(R"(
    struct Packed { uint low : 12, high : 12; int sign : 8; void halve(int n) { high /= n; } };
  )",
        R"(
    Packed p = {100, 100, -100};
    p.low /= in[3] + 1; say(p.low); p.low <<= in[1] + 32; say(p.low); p.low %= in[7]; say(p.low);
    (&p)->sign >>= in[2]; say(p.sign); p.halve(in[2]); say(p.high);
  )",
        {25, 50, 1, -25, 50});
}

TEST_P(SameMeaning, AVariableWhoseAddressHidesInParenthesesIsEachThreadsOwn) {
  const Kernel kernel = compile(R"(
    template <class T> struct Types { typedef thread T* Pointer; };
    template <class T> void set(thread T& x, T value) { x = value; }
    kernel void k(device uint* out, uint i [[thread_index_in_threadgroup]]) {
      uint a = 0, b = 0;
      *(Types<uint>::Pointer)&a = i;
      (set<uint>)(b, 10 * i);
      metal::threadgroup_barrier(metal::mem_flags::mem_none);
      out[i] = a + b;
    })")
                            .kernel("k");
  const Array out = poisoned<uint32_t>(4);
  kernel.launch(kernel.plan(Groups{1}, GroupSize{4}), {out});
  EXPECT_TRUE(all_equal(out, std::vector<uint32_t>{0, 11, 22, 33}));
}

TEST_P(SameMeaning, AFunctionThatIsATemplateArgumentSeesItsActiveLanes) {
  const Library library = compile(R"(
    uint total(uint x) { return metal::simd_sum(x); }
    template <uint (*f)(uint)> struct Caller { static uint call(uint x) { return f(x); } };
    using Totals = Caller<total>;
    template <uint (*f)(uint)>
    kernel void direct(device uint* out, uint i [[thread_index_in_simdgroup]]) {
      uint x = 0;
      if (i < 5) x = f(1);
      out[i] = x + 100 * metal::simd_sum(1u);
    }
    template [[host_name("by_instantiation")]] kernel decltype(direct<total>) direct<total>;
    kernel void by_alias(device uint* out, uint i [[thread_index_in_simdgroup]]) {
      uint x = 0;
      if (i < 5) x = Totals::call(1);
      out[i] = x + 100 * metal::simd_sum(1u);
    })");
  std::vector<uint32_t> expected(32, 3200);
  std::fill_n(expected.begin(), 5, 3205);
  for (const std::string& name : library.names()) {
    const Kernel kernel = library.kernel(name);
    const Array out = poisoned<uint32_t>(32);
    kernel.launch(kernel.plan(Groups{1}, GroupSize{32}), {out});
    EXPECT_TRUE(all_equal(out, expected)) << name;
  }
}

TEST_P(SameMeaning, MemoryMayBeReadAsAnotherType) {
  check(R"(
    __attribute__((noinline)) float punned(device float* f, device uint* u) {
      *f = 1; *u = 0x40000000; return *f;
    }
  )",
        R"(
    say(punned(out, (device uint*)out + in[0]));
    float x = in[1]; *(thread uint*)&x += 0x00800000; say(x);
  )",
        {2, 2});
}

TEST_P(SameMeaning, AMisalignedVectorIsReadOnTheCpu) {
  if (!on_cpu()) {
    skip("MSL leaves it undefined, and on CUDA it ends the process's work.");
  }
  check("", R"(
    *(device float4*)(out + in[1]) = float4(*(const device int4*)(in + in[3])) * 2;
    say(0);
  )",
        {0, 6, 8, 10, 12});
}

TEST_P(SameMeaning, BracesSetTheFirstComponentsAndZeroTheRest) {
  check(R"(
    template <class T> T braced(float x) { return T{x}; }
    constant float3 corner = {1, 2, 3};
    struct Wrapped { float2 v; };
  )",
        R"(
    const float x = in[5];
    float4 a = {x}, b{x, x}; half2 c = {1}; packed_float3 d = {x}; float2 e[1] = {x};
    say(a.x); say(a.y); say(b.y); say(b.z); say(c.y); say(d.x + d.z); say(e[0].y);
    say(braced<float2>(x).y); say(float4(x).w); say(corner[in[2]]); say(Wrapped{{x}}.v.y);
  )",
        {5, 0, 5, 0, 0, 5, 5, 0, 5, 3, 0});
}

TEST_P(SameMeaning, ImplicitConversionsSaturateAndNanGivesZero) {
  check(R"(
    typedef short Small;
    long returned(float x) { return x; }
    template <class T> auto deduced(float x) -> T { return x; }
    long passed(float, long x) { return x; }
    struct Held { long x; int bits : 20; Held(float x) : x(x), bits(0) {} };
  )",
        R"(
    const float nan = as_type<float>(0x7fc00000 * in[1]), big = 1e10f * in[1];
    int a = nan, b = big; long c = nan; const Small d = -big; uchar e(big); ulong f = half(nan);
    say(a); say(b == INT_MAX); say(c); say(d); say(e); say(f);
    long each[2] = {1, 1}; thread long* p = each; *p = nan; each[in[1]] += nan; say(each[0]); say(each[1]);
    int4 v = 1; v.y = nan; v.z *= big; v.w /= 0.25f * in[1]; say(v.y); say(v.z == INT_MAX); say(v.w);
    say(returned(nan)); say(deduced<char>(big)); say(passed(nan, nan)); say(Held(nan).x);
    say([](float x) -> long { return x; }(nan));
    Held held(1); held.bits = 2.5f * in[1]; held.bits += in[1]; say(held.bits);
    threadgroup atomic_int cell; atomic_store(&cell, nan); say(atomic_load(&cell));
    bool flag = nan; auto same = big, too = nan; say(flag && same == big && too != too);
  )",
        {0, 1, 0, -32768, 255, 0, 0, 0, 0, 1, 4, 0, 127, 0, 0, 0, 3, 0, 1});
}

TEST_P(SameMeaning, ABuiltInBeatsATemplateOfItsName) {
  check(R"(
    template <class T> T sqrt(T) { return T(-1); }
    template <class T> T max(T, T) { return T(-1); }
    template <class T> T popcount(T) { return T(-1); }
    template <class T> T absdiff(T, T) { return T(-1); }
    template <class T> T insert_bits(T, T, uint, uint) { return T(-1); }
    template <class T, class C> T select(T, T, C) { return T(-1); }
    template <class T> float dot(T, T) { return -1; }
    template <class T> bool isnan(T) { return true; }
    struct Own { int x; Own(int x) : x(x) {} };
  )",
        R"(
    const float x = in[4]; const int i = in[7];
    say(sqrt(x)); say(sqrt(half(x))); say(sqrt(float3(x)).z); say(max(i, 2)); say(max(int2(i), int2(2)).y);
    say(popcount(i)); say(absdiff(2, i)); say(absdiff(int2(2), int2(i)).x); say(insert_bits(i, 0, 1u, 1u));
    say(select(x, 1.0f, true)); say(select(float2(x), float2(1), bool2(true)).y);
    say(dot(float2(x), float2(1))); say(isnan(x)); say(sqrt(Own(4)).x);
  )",
        {2, 2, 2, 7, 7, 3, 5, 5, 5, 1, 1, 8, 0, -1});
}

TEST_P(SameMeaning, APragmaKeepsAProductAndASumApart) {
  // Fused, each would give the part of the square that rounding drops.
  const std::string body = R"(
    const float x = 1 + 0x1p-12f * in[1], square = x * x;
    say(square - (1 + 0x1p-11f));
    const half h = 1 + 0x1p-6f * in[1], small = h * h;
    say(small - half(1 + 0x1p-5f));
  )";
  check("#pragma METAL fp contract(off)", body, {0, 0});
  const CompileOptions fast = {.math = Math::fast};
  for (const std::string pragma :
       {"METAL fp contract(on)", "METAL fp math_mode(safe)",
        "clang fp contract(off)"}) {
    check("#pragma " + pragma, body, {0, 0}, fast);
  }
  check("", body, {0, 0});
}

TEST(Refused, NamesThatOnlyCudaDeclares) {
  const std::string start = "kernel void k(device float* p) {\n";
  for (const std::string use :
       {"threadIdx.x", "warpSize", "2 * expf(*p)", "erf(*p)", "atomicAdd(p, 1)",
        "__shfl_sync(~0u, *p, 0)"}) {
    EXPECT_TRUE(
        is_refused("using namespace metal; " + start + "*p = " + use + "; }",
                   "undeclared identifier"));
  }
  EXPECT_TRUE(
      is_refused(start + "*p = sqrt(*p); }", "undeclared identifier 'sqrt'"));
  EXPECT_EQ(fault_of(R"(
    float erf(float x) { return x; }
    kernel void k(device float* p, uint3 threadIdx [[thread_position_in_threadgroup]]) {
      const int warpSize = 32;
      auto expf = [](float x) { return metal::exp(x); };
      p[threadIdx.x % warpSize] = erf(expf(*p));
    })"),
            "no error");
}

}  // namespace
}  // namespace metalloid::test
