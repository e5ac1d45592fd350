// Corruptions and kills by the hundred. After each, a new process has to build,
// load and run the kernel through the public interface.
#include <sys/resource.h>

#include <csignal>

#include "backend/cpu/compiler.h"
#include "base/format.h"
#include "cache/binary_store.h"
#include "entries.h"
#include "probe/probe.h"
#include "runtime/build.h"
#include "runtime/launch_prover.h"
#include "runtime/state.h"
#include "support/fixture.h"
#include "support/private_cache.h"

namespace metalloid::test {
namespace {

namespace fs = std::filesystem;

constexpr size_t probe_count = 3;

/// Its process is killed once it has written `bytes` of the cache entry.
class DoomedCompiler final : public backend::Compiler {
 public:
  explicit DoomedCompiler(rlim_t bytes) : bytes_(bytes) {}

  std::string identity() const override { return real_.identity(); }
  backend::Variant likeliest_variant(const msl::Entry& entry) const override {
    return real_.likeliest_variant(entry);
  }
  backend::Binary compile(const backend::KernelSource& source,
                          const backend::Variant& variant) const override {
    backend::Binary binary = real_.compile(source, variant);
    std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
    const rlimit room = {bytes_, bytes_};
    setrlimit(RLIMIT_FSIZE, &room);
    return binary;
  }

 private:
  backend::cpu::NativeCompiler real_;
  rlim_t bytes_;
};

class Abuse : public testing::Test {
 protected:
  void SetUp() override {
    for (size_t probe = 0; probe < probe_count; ++probe) {
      ASSERT_TRUE(runs_right(probe));
      for (const std::string& path : binaries_in(cache.path)) {
        if (std::ranges::count(entries, path) == 0) {
          entries.push_back(path);
        }
      }
    }
    ASSERT_EQ(entries.size(), probe_count);
  }

  static std::string expression(size_t probe) {
    return formatted("a * {}", probe + 31);
  }

  static bool runs_right(size_t probe) {
    return status_of_child([=] {
             const int n = static_cast<int>(probe) + 31;
             return launch_probe(Device::open("cpu"), expression(probe))
                        .to_vector<int>() == std::vector{0, n, 2 * n};
           }) == 0;
  }

  std::string damaged(size_t probe, Random& random) const {
    std::string bytes = contents_of(entries[probe]);
    const size_t place = random.between(0, bytes.size() - 1);
    switch (random.between(0, 3)) {
      case 0:
        return bytes.substr(0, place);
      case 1:
        bytes[place] = static_cast<char>(bytes[place] ^ random.between(1, 255));
        return bytes;
      case 2:
        return contents_of(entries[(probe + 1 + place % 2) % probe_count]);
      default:
        return "";
    }
  }

  void corrupt(size_t times) const {
    Random random(times);
    for (size_t time = 0; time < times; ++time) {
      const size_t probe = random.between(0, probe_count - 1);
      const std::string bytes = damaged(probe, random);
      write_file_atomically(entries[probe], bytes);
      ASSERT_TRUE(runs_right(probe)) << time;
      ASSERT_NE(contents_of(entries[probe]), bytes) << time;
      ASSERT_EQ(verify_cache().sound_entries, probe_count) << time;
    }
  }

  void kill_writers(size_t times) const {
    Random random(times);
    const uint64_t size = fs::file_size(entries[0]);
    const backend::KernelSource source =
        detail::Access::state(Source::from_text(probe_source(expression(0))))
            ->kernel("probe");
    for (size_t time = 0; time < times; ++time) {
      fs::remove(entries[0]);
      const DoomedCompiler doomed(random.between(0, size - 1));
      const int status = status_of_child([&] {
        backend::Variant variant = doomed.likeliest_variant(source.entry);
        variant.proved_parameters =
            detail::LaunchProver(source.entry, Target::cpu).proved();
        detail::build_binary(doomed, source, variant);
        return true;
      });
      ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) << time;
      ASSERT_FALSE(fs::exists(entries[0])) << time;
      ASSERT_TRUE(runs_right(0)) << time;
    }
    ASSERT_EQ(binaries_in(cache.path).size(), probe_count + times);
    expect_old_drafts_to_go();
  }

  void expect_old_drafts_to_go() const {
    for (const std::string& path : files_in(cache.path)) {
      fs::last_write_time(
          path, fs::file_time_type::clock::now() - std::chrono::hours(1));
    }
    fs::remove(entries[0]);
    EXPECT_TRUE(runs_right(0));
    EXPECT_EQ(binaries_in(cache.path).size(), probe_count);
  }

  PrivateCache cache;
  std::vector<std::string> entries;
};

TEST_F(Abuse, CorruptionsAndKills) {
  corrupt(40);
  kill_writers(10);
}

TEST_F(Abuse, AThousandCorruptionsSlow) { corrupt(1000); }
TEST_F(Abuse, TwoHundredKillsSlow) { kill_writers(200); }

}  // namespace
}  // namespace metalloid::test
