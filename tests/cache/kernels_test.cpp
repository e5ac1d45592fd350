// The cache as programs meet it, on each device.
#include <sys/stat.h>

#include <future>
#include <latch>

#include "base/format.h"
#include "base/process.h"
#include "cache/binary_store.h"
#include "entries.h"
#include "probe/probe.h"
#include "support/assembler.h"
#include "support/fixture.h"
#include "support/private_cache.h"

namespace metalloid::test {
namespace {

namespace fs = std::filesystem;

struct Probe {
  std::string folder;
  int addend = 0;
};

class Cache : public DeviceTest {
 protected:
  void SetUp() override { device(); }

  /// The log of a new process that runs `a + addend` for each, and is right.
  std::string run(const std::vector<Probe>& probes) const {
    const fs::path program = testing::internal::GetArgvs().front();
    std::vector<std::string> command = {program.parent_path() / "cache_probe",
                                        GetParam()};
    std::string expected;
    for (const auto& [path, addend] : probes) {
      command.insert(command.end(), {path, formatted("a + {}", addend)});
      expected += formatted("= {} {} {}\n", addend, addend + 1, addend + 2);
    }
    const ProcessResult result = run_process(command, std::chrono::minutes(5));
    EXPECT_TRUE(result.succeeded() && result.output.ends_with(expected))
        << result.output;
    return result.output;
  }

  /// `count` probes, each with an empty folder of its own.
  std::vector<Probe> separate_probes(int count) const {
    std::vector<Probe> probes;
    probes.reserve(static_cast<size_t>(count));
    for (int number = 0; number < count; ++number) {
      probes.push_back({cache.parent.file(std::to_string(number)), number});
    }
    return probes;
  }

  void race(int rounds) const {
    const std::vector<Probe> probes = separate_probes(rounds);
    std::vector<std::future<std::string>> logs(16);
    for (auto& log : logs) {
      log = std::async(std::launch::async, [&] { return run(probes); });
    }
    size_t compiles = 0;
    for (auto& log : logs) {
      const std::string text = log.get();
      compiles += occurrences(text, "compiled");
      EXPECT_EQ(occurrences(text, "rebuilding"), 0U) << text;
    }
    // Processes that start late catch up through the cache, and then collide.
    EXPECT_TRUE(rounds == 1 || compiles > probes.size()) << "None raced.";
    for (const Probe& probe : probes) {
      EXPECT_EQ(cache::BinaryStore(probe.folder).verify().sound_entries, 1U);
      EXPECT_EQ(files_in(probe.folder).size(), 3U);
    }
  }

  PrivateCache cache;
};
METALLOID_ON_EVERY_DEVICE(Cache);

TEST_P(Cache, TwoBodiesOfOneNameStayApart) {
  const Array doubled = launch_probe(device(), "a * 2");
  const Array raised = launch_probe(device(), "a + 100");
  EXPECT_TRUE(all_equal(doubled, std::vector{0, 2, 4}));
  EXPECT_TRUE(all_equal(raised, std::vector{100, 101, 102}));

  EXPECT_EQ(occurrences(run({{cache.path, 7}}), "compiled"), 1U);
  const std::string log = run({{cache.path, 100}, {cache.path, 7}});
  EXPECT_EQ(occurrences(log, "compiled"), 0U) << log;
  EXPECT_EQ(occurrences(log, "from the cache"), 2U) << log;
  EXPECT_EQ(occurrences(log, "started"), 0U) << log;
}

TEST_P(Cache, AKernelRebuiltWithASecondOutputWritesBoth) {
  const Array first = poisoned<int>(1);
  const Array second = poisoned<int>(1);
  const Kernel one =
      device().compile("kernel void k(device int* a) { *a = 1; }").kernel("k");
  one.launch(one.plan(Threads(1)), {first});
  const Kernel two = device()
                         .compile(
                             "kernel void k(device int* a, device int* b) "
                             "{ *a = 2; *b = 3; }")
                         .kernel("k");
  two.launch(two.plan(Threads(1)), {first, second});
  EXPECT_TRUE(all_equal(first, std::vector{2}));
  EXPECT_TRUE(all_equal(second, std::vector{3}));
}

TEST_P(Cache, TheKeyCoversIncludesMacrosConstantsEntryAndMath) {
  const std::string header = cache.parent.file("value.h");
  const auto result = [&](const char* name, CompileOptions options) {
    options.include_dirs = {cache.parent.path()};
    options.defines.try_emplace("MACRO", "0");
    options.constants.try_emplace("amount", Numbers{0});
    const Kernel kernel = device()
                              .compile(R"(
      #include "value.h"
      constant int amount [[function_constant(0)]];
      kernel void up(device int* out) { *out = included + MACRO + amount; }
      kernel void down(device int* out) { *out = -included; })",
                                       options)
                              .kernel(name);
    const Array out = poisoned<int>(1);
    kernel.launch(kernel.plan(Threads(1)), {out});
    return out.to_vector<int>()[0];
  };
  write_file_atomically(header, "constant int included = 1;");
  EXPECT_EQ(result("up", {}), 1);
  write_file_atomically(header, "constant int included = 2;");
  EXPECT_EQ(result("up", {}), 2);
  EXPECT_EQ(result("up", {.defines = {{"MACRO", "10"}}}), 12);
  EXPECT_EQ(result("up", {.constants = {{"amount", {100}}}}), 102);
  EXPECT_EQ(result("down", {}), -2);
  EXPECT_EQ(result("down", {.math = Math::relaxed}), -2);
  EXPECT_EQ(result("up", {}), 2);
  EXPECT_EQ(cache_info().kernels.entries, 6U);
}

TEST_P(Cache, DamagedAndRejectedEntriesAreRebuiltAndLoggedOnce) {
  const std::vector<Probe> probes = separate_probes(6);
  run(probes);
  const auto entry = [&](size_t index) {
    return binaries_in(probes[index].folder).at(0);
  };
  fs::resize_file(entry(0), 0);
  fs::resize_file(entry(1), fs::file_size(entry(1)) / 2);
  fs::resize_file(entry(2), fs::file_size(entry(2)) - 1);
  fs::resize_file(entry(3), 200);
  std::string flipped = contents_of(entry(4));
  flipped[flipped.size() / 2] ^= 1;
  write_file_atomically(entry(4), flipped);

  // This one's checksum is valid, but it is no longer an executable.
  const cache::BinaryStore store(probes[5].folder);
  std::string binary = store.find(key_of(entry(5))).value_or("");
  binary.replace(binary.find("\177ELF"), 4, "junk");
  store.put(key_of(entry(5)), binary);

  const std::string log = run(probes);
  EXPECT_EQ(occurrences(log, "it is damaged\n"), 5U) << log;
  EXPECT_EQ(occurrences(log, "it was rejected"), 1U) << log;
  EXPECT_EQ(occurrences(log, "compiled '"), 6U) << log;
  const std::string next = run(probes);
  EXPECT_EQ(occurrences(next, "from the cache"), 6U) << next;
  EXPECT_EQ(occurrences(next, "rebuilding"), 0U) << next;
}

TEST_P(Cache, DamagedResultsOfTheFrontEndAreRebuilt) {
  run({{cache.path, 5}});
  for (const std::string& path : files_in(cache.path)) {
    if (path.ends_with(".front")) {
      fs::resize_file(path, fs::file_size(path) - 1);
    }
  }
  const std::string log = run({{cache.path, 5}});
  EXPECT_EQ(occurrences(log, "it is damaged\n"), 2U) << log;
  EXPECT_EQ(occurrences(log, "compiled '"), 0U) << log;
  EXPECT_EQ(occurrences(run({{cache.path, 5}}), "started"), 0U);
  clear_cache();
  EXPECT_TRUE(files_in(cache.path).empty());
}

TEST_P(Cache, AFolderThatIsOffBlockedOrUntrustedCostsSpeedOnly) {
  const std::vector<Probe> probes = separate_probes(3);
  write_file_atomically(probes[0].folder, "a file, and not a folder");
  for (const size_t index : {1, 2}) {
    fs::create_directory(probes[index].folder);
    chmod(probes[index].folder.c_str(), 0777);
  }
  const std::string log = run(probes);
  EXPECT_EQ(occurrences(log, "the cache is off: other users"), 1U) << log;
  const ScopedVariable off("METALLOID_CACHE", "0");
  run({{cache.path, 1}});
  EXPECT_EQ(files_in(cache.parent.path()), std::vector{probes[0].folder});
}

TEST_P(Cache, SixteenProcessesFillOneFolder) { race(1); }

TEST_P(Cache, SixteenProcessesFillOneFolderFiftyTimesSlow) { race(50); }

TEST_P(Cache, EightThreadsFirstUseTwentyKernels) {
  constexpr int kernels = 20;
  std::latch start(8);
  std::vector<std::future<int>> right;
  for (int thread = 0; thread < 8; ++thread) {
    right.push_back(std::async(std::launch::async, [&, thread, on = device()] {
      start.arrive_and_wait();
      int count = 0;
      for (int step = 0; step < kernels; ++step) {
        const int n = 1000 + (step + thread / 2 * 5) % kernels;
        count += launch_probe(on, formatted("{} - a", n)).to_vector<int>() ==
                         std::vector{n, n - 1, n - 2}
                     ? 1
                     : 0;
      }
      return count;
    }));
  }
  for (auto& count : right) {
    EXPECT_EQ(count.get(), kernels);
  }
  EXPECT_EQ(verify_cache().sound_entries, uint64_t{kernels});
}

TEST(CudaCache, EachArchitectureHasItsOwnEntry) {
  require_assembler();
  const PrivateCache cache;
  const Source source = Source::from_text(probe_source("a * 80"));
  EXPECT_NE(source.compile_cubin("probe", 80),
            source.compile_cubin("probe", 90));
  EXPECT_EQ(verify_cache().sound_entries, 2U);
}

}  // namespace
}  // namespace metalloid::test
