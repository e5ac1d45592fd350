#include "growth/shapes.h"

#include "base/format.h"

namespace metalloid::bench {

std::string SourceShape::text(int count) const {
  std::string text = formatted(
      "#include <metal_stdlib>\nusing namespace metal;\n#define COUNT {0}\n"
      "#define FINAL(stem) stem##{0}\n"
      "#define KERNEL(name) kernel void name(device float* y, "
      "uint i [[thread_position_in_grid]])\nconstant float last = 3;\n",
      count);
  for (const Piece& piece : pieces) {
    text += piece.once;
    for (int i = 0; i < count && !piece.repeated.empty(); ++i) {
      const int next = i + 1;
      text += format_erased(piece.repeated, fmt::make_format_args(i, next));
      text += '\n';
    }
  }
  return text;
}

namespace {

std::vector<SourceShape> many_declarations() {
  return {
      {"kernels",
       1000,
       {{"KERNEL(k) { y[i] = last; }",
         "KERNEL(k{0}) {{ y[i] = exp(y[i]) * {0}; }}"}}},
      {"instantiations",
       1000,
       {{"template <int N> KERNEL(f) { y[i] = N * last; }"
         "template [[host_name(\"k\")]] kernel decltype(f<0>) f<-1>;",
         "template [[host_name(\"k{0}\")]] kernel decltype(f<0>) f<{0}>;"}}},
      {"macros",
       300,
       {{"", "#define M{0}(x) ((x) * {0} + 1)"},
        {"KERNEL(k) {", "y[i] = M{0}(y[i]);"},
        {"y[i] *= last; }"}}},
      {"overloads",
       100,
       {{"", "struct S{0} {{ float x; }}; float f(S{0} s) {{ return s.x; }}"},
        {"KERNEL(k) {", "y[i] += f(S{0}{{y[i]}});"},
        {"y[i] *= last; }"}},
       true},
      {"operators",
       100,
       {{"",
         "struct S{0} {{ float x; }};"
         "float operator-(S{0} s) {{ return s.x; }}"},
        {"KERNEL(k) {", "y[i] += -S{0}{{y[i]}};"},
        {"y[i] *= last; }"}},
       true},
      {"specialisations",
       100,
       {{"template <int N> struct T;",
         "template <> struct T<{0}> {{ static int f() {{ return {1}; }} }};"},
        {"KERNEL(k) {", "y[i] += T<{0}>::f();"},
        {"y[i] *= last; }"}}},
      {"members",
       100,
       {{"struct S {", "float x{0}; float f{0}() {{ return x{0} * 2; }}"},
        {"}; KERNEL(k) { S s = {};", "y[i] += s.f{0}();"},
        {"y[i] *= last; }"}}},
      {"call chain",
       100,
       {{"float f0(float x) { return simd_sum(x * last); }",
         "float f{1}(float x) {{ return f{0}(x) + 1; }}"},
        {"KERNEL(k) { y[i] = FINAL(f)(y[i]); }"}}},
      {"constants",
       100,
       {{"", "constant int c{0} [[function_constant({0})]];"},
        {"KERNEL(k) {", "if (is_function_constant_defined(c{0})) y[i] = c{0};"},
        {"y[i] *= last; }"}}}};
}

std::vector<SourceShape> long_declarations() {
  return {
      {"statements",
       2000,
       {{"KERNEL(k) { float a = last;", "a = fma(y[i + 3 * {0}], {0}.5f, a);"},
        {"y[i] = a; }"}}},
      {"table",
       5000,
       {{"constant float2 t[] = {", "{{{0}.5, -{1}}},"},
        {"}; KERNEL(k) { y[i] = t[i].x * last; }"}}},
      {"expression",
       1000,
       {{"KERNEL(k) { y[i] = ", "y[{0}] / y[{1}] +"}, {"last; }"}}},
      {"variables",
       300,
       {{"KERNEL(k) { float v0 = last;",
         "float v{1} = v{0} * y[i]; if (v{1} > 2) {{ v{1} = 0; }}"},
        {"y[i] = FINAL(v); }"}}},
      {"guarded",
       300,
       {{"KERNEL(k) { if (i < 9) { float v0 = last;",
         "float v{1} = v{0} * y[i];"},
        {"y[i] = FINAL(v); } }"}}},
      {"casts",
       300,
       {{"KERNEL(k) {",
         "auto v{0} = *(device float2*)(y + {0}); y[i] += v{0}.x;"},
        {"y[i] *= last; }"}}},
      {"cases",
       300,
       {{"KERNEL(k) { switch (i) {", "case {0}: y[i] = {1}; break;"},
        {"} y[i] *= last; }"}}},
      {"lambda",
       300,
       {{"KERNEL(k) { auto f = [&] {", "y[i] += y[i + {0}];"},
        {"}; f(); y[i] *= last; }"}}},
      {"loops",
       100,
       {{"KERNEL(k) { float s = last;",
         "for (uint j = 0; j < {1}; ++j) {{ s += y[i + j]; }}"},
        {"y[i] = s; }"}}},
      {"barriers",
       30,
       {{"KERNEL(k) { threadgroup float t[64]; float v0 = last;",
         "t[i % 64] = v{0}; threadgroup_barrier(mem_flags::mem_threadgroup);"
         "float v{1} = simd_sum(t[{0} % 64]) + v{0};"},
        {"y[i] = FINAL(v); }"}}}};
}

}  // namespace

std::vector<SourceShape> source_shapes() {
  std::vector<SourceShape> shapes = many_declarations();
  for (SourceShape& shape : long_declarations()) {
    shapes.push_back(std::move(shape));
  }
  return shapes;
}

}  // namespace metalloid::bench
