// Which PTX each GPU and driver gets.
#include "backend/cuda/jit_link.h"
#include "backend/cuda/variants.h"
#include "runtime/state.h"
#include "support/assembler.h"
#include "support/fixture.h"

namespace metalloid::test {
namespace {

constexpr std::string_view every_kind = R"(
  using namespace metal;
  kernel void k(device bfloat* x, device atomic_int* count, constant int* list,
                uint i [[thread_position_in_grid]]) {
    simdgroup_bfloat8x8 tile;
    simdgroup_load(tile, x, 8, 0, true);
    simdgroup_store(tile * tile, x);
    x[i] = x[i] * x[i + 1] + bfloat(exp(half(x[i + 2])));
    if (list[i] > 0) threadgroup_barrier(mem_flags::mem_device);
    atomic_fetch_add_explicit(count, simd_sum(list[i]), memory_order_relaxed);
  })";

std::string ptx_for(int architecture, int driver_version) {
  static const backend::KernelSource kernel =
      detail::Access::state(Source::from_text(every_kind))->kernel("k");
  return kernel.generate(
      {.machine = msl::Job::Machine::cuda,
       .variant = backend::cuda::likeliest_variant(kernel.entry),
       .as_text = true,
       .architecture = architecture,
       .driver_version = driver_version});
}

TEST(Architectures, PtxIsNoNewerThanTheGpuOrItsDriver) {
  struct Case {
    int architecture, driver_version;
    std::string_view head;
  };
  for (const Case& each :
       {Case{70, 12000, ".version 8.0\n.target sm_70\n"},
        Case{87, 12020, ".version 8.1\n.target sm_86\n"},
        Case{90, 0, ".version 8.0\n.target sm_90\n"},
        Case{100, 12040, ".version 8.1\n.target sm_90\n"},
        Case{103, 13000, ".version 8.6\n.target sm_100\n"},
        Case{150, 15000, ".version 8.7\n.target sm_120\n"}}) {
    EXPECT_NE(ptx_for(each.architecture, each.driver_version).find(each.head),
              std::string::npos)
        << each.head;
  }
}

TEST(Architectures, TheAssemblerTakesEachOnesPtx) {
  require_assembler();
  for (const int architecture : {70, 75, 80, 86, 90, 100, 120}) {
    // nvJitLink 13 has no sm_70, but holds its PTX to the rules of sm_70.
    const auto assembly = backend::cuda::JitLink::get().assemble(
        ptx_for(architecture, 0), std::max(architecture, 75));
    EXPECT_TRUE(assembly.cubin.starts_with("\177ELF")) << assembly.log;
  }
}

TEST(Architectures, OneThatDoesNotExistIsRefused) {
  require_assembler();
  const Source source = Source::from_text(every_kind);
  EXPECT_TRUE(throws<DeviceError>([&] { source.compile_cubin("k", 999); },
                                  {{"sm_999", "Install a version"}}));
  EXPECT_TRUE(throws<DeviceError>([&] { source.compile_cubin("k", 61); },
                                  {{"sm_61", "sm_70 is the oldest"}}));
}

}  // namespace
}  // namespace metalloid::test
