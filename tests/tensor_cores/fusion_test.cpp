#include "backend/cuda/fusion.h"

#include <gtest/gtest.h>

#include "base/format.h"

namespace metalloid::backend::cuda {
namespace {

using Lines = std::vector<std::string>;

/// As the prelude writes it. The sums are %fNa and %fNb.
std::string product(int sums, int left, int right, const char* type = "f16") {
  return formatted(
      "{{ .reg .b32 ml_a; .reg .f32 ml_c0, ml_c1, ml_d0, ml_d1;\n"
      "mma.sync.aligned.m16n8k8.row.col.f32.{3}.{3}.f32 "
      "{{%f{0}a, %f{0}b, ml_d0, ml_d1}}, {{%r{1}, ml_a}}, {{%r{2}}}, "
      "{{%f{0}a, %f{0}b, ml_c0, ml_c1}}; }}\n",
      sums, left, right, type);
}

std::string transposition(int to, int from) {
  return formatted("movmatrix.sync.aligned.m8n8.trans.b16 %r{}, %r{};\n", to,
                   from);
}

/// The products and moves that are left.
Lines fused(const std::string& body) {
  auto statements = read_ptx(".address_size 64\n" + body);
  fuse_products(statements);
  Lines lines;
  for (const PtxStatement& statement : statements) {
    if (statement.text.starts_with('m')) {
      lines.push_back(statement.text);
    }
  }
  return lines;
}

TEST(Fusion, FourProductsFillOneInstruction) {
  EXPECT_EQ(fused(product(0, 1, 5) + product(1, 2, 5) + "bar.sync 0;" +
                  product(0, 3, 6) + product(1, 4, 6)),
            Lines{"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                  "{%f0a, %f0b, %f1a, %f1b}, {%r1, %r2, %r3, %r4}, {%r5, %r6}, "
                  "{%f0a, %f0b, %f1a, %f1b}"});
}

TEST(Fusion, NoProductMovesPastWhatCouldTell) {
  for (const std::string& second : {product(0, 2, 6), product(1, 2, 5)}) {
    ASSERT_EQ(fused(product(0, 1, 5) + "add.s32 %r9, %r1, 1;" + second).size(),
              1);
    for (const char* between :
         {"st.f32 [%rd1+4], %f0b;", "add.f32 %f0a, %f7, %f8;",
          "ld.v2.u32 {%r8, %r1}, [%rd1];", "@!%p1 not.b32 %r5, %r9;",
          "{ .reg .b32 t; not.b32 t, %r9; not.b32 %r1, t; }",
          "shfl.sync.idx.b32 %r1|%p2, %r9, 0, 31, -1;", "$L__BB0_1:\n",
          "@%p1 bra $L__BB0_1;", "call.uni f, (param0);", "ret;"}) {
      EXPECT_EQ(fused(product(0, 1, 5) + between + second).size(), 2)
          << between;
    }
  }
}

TEST(Fusion, OnlyLikeProductsJoin) {
  EXPECT_EQ(fused(product(0, 1, 5) + product(0, 2, 5, "bf16")).size(), 2);
  EXPECT_EQ(fused(product(0, 1, 5) + product(1, 1, 6)).size(), 2);
}

TEST(Fusion, ATranspositionIsUndoneWhileItsSourceLasts) {
  EXPECT_EQ(fused(transposition(2, 1) + transposition(3, 2)).back(),
            "mov.b32 %r3, %r1");
  EXPECT_TRUE(
      fused(transposition(2, 1) + "not.b32 %r1, %r1;" + transposition(3, 2))
          .back()
          .starts_with("movmatrix"));
}

TEST(Fusion, OnlyAnAlignedLoadFromSharedMemoryTransposes) {
  const auto still_transposes = [](const char* pitch, const char* is_shared,
                                   const char* step) {
    return fused(formatted(".shared .align 16 .b8 tile[512];"
                           "mov.u32 %r4, tile; mov.u32 %r5, {};"
                           "mad.lo.s32 %r3, %tid.x, {}, %r4;\n$L:\n"
                           "lop3.b32 %r1, %r9, %r3, %r5, 0xF0;"
                           "add.s32 %r3, %r3, {};{}",
                           is_shared, pitch, step, transposition(2, 1)))
        .back()
        .starts_with("movmatrix");
  };
  EXPECT_FALSE(still_transposes("48", "1", "-16"));
  EXPECT_TRUE(still_transposes("24", "1", "16"));
  EXPECT_TRUE(still_transposes("48", "0", "16"));
  EXPECT_TRUE(still_transposes("48", "1", "8"));
  EXPECT_TRUE(still_transposes("48", "1", "%r7"));
}

TEST(Fusion, OtherTextIsKept) {
  const std::string body =
      "\n.global .b8 table[2] = {1, 2};\n.entry k(.param .u64 p)\n{\n"
      "$L__BB0_1:\n\t@%p1 bra $L__BB0_1;\n\t{ ret; }\n}\n";
  auto statements = read_ptx(".version 9.0\n.address_size 64" + body);
  EXPECT_FALSE(fuse_products(statements));
  EXPECT_EQ(write_ptx(statements), body);
}

}  // namespace
}  // namespace metalloid::backend::cuda
