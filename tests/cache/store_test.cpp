#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "base/hash.h"
#include "cache/binary_store.h"
#include "cache/location.h"
#include "cache/tuning_store.h"
#include "entries.h"
#include "support/fixture.h"
#include "support/private_cache.h"

namespace metalloid::test {
namespace {

namespace fs = std::filesystem;

std::string key_for(uint64_t number) { return Hasher().add(number).hex(); }

class Store : public testing::Test {
 protected:
  PrivateCache folder;
  cache::BinaryStore store{folder.path};
  const std::string key = key_for(0);
  const std::string binary{"\nany\0bytes\n", 11};
};

TEST(CacheLocation, FollowsThePlatform) {
  const ScopedVariable chosen("METALLOID_CACHE_DIR", "");
  const ScopedVariable home("HOME", "/home/someone");
  const ScopedVariable relative("XDG_CACHE_HOME", "here");
  EXPECT_TRUE(cache::folder_path() == "/home/someone/.cache/metalloid" ||
              cache::folder_path() == "/home/someone/Library/Caches/metalloid");
  const ScopedVariable no_home("HOME", "");
  EXPECT_EQ(cache::folder_path(), std::nullopt);
  EXPECT_NE(cache_info().problem.find("no home"), std::string::npos);
  const ScopedVariable absolute("XDG_CACHE_HOME", "/var/mine");
  EXPECT_EQ(cache::folder_path(), "/var/mine/metalloid");
  const ScopedVariable off("METALLOID_CACHE", "0");
  EXPECT_EQ(cache::active_folder_path(), std::nullopt);
}

TEST_F(Store, RejectsEveryCutAndEveryFlippedBit) {
  store.put(key, binary);
  ASSERT_EQ(store.find(key), binary);
  const std::string sound = contents_of(store.path_of(key));
  const auto is_dropped = [&](const std::string& damaged) {
    write_file_atomically(store.path_of(key), damaged);
    return !store.find(key) && !fs::exists(store.path_of(key));
  };
  testing::internal::CaptureStderr();
  for (size_t bit = 0; bit < 8 * sound.size(); ++bit) {
    std::string flipped = sound;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    EXPECT_TRUE(is_dropped(flipped)) << bit;
    EXPECT_TRUE(bit % 8 != 0 || is_dropped(sound.substr(0, bit / 8))) << bit;
  }
  EXPECT_TRUE(is_dropped(sound + "x"));
  EXPECT_EQ(occurrences(testing::internal::GetCapturedStderr(), "damaged"),
            9 * sound.size() + 1);
}

TEST_F(Store, ReplacesWhatIsNoPlainFile) {
  store.put(key, binary);
  const std::string path = store.path_of(key);
  const std::string target = folder.parent.file("elsewhere");
  fs::rename(path, target);
  const std::vector<std::function<void()>> intruders = {
      [&] { fs::create_symlink(target, path); },
      [&] { mkfifo(path.c_str(), 0600); }, [&] { fs::create_directory(path); },
      [&] {
        fs::copy(target, path);
        chmod(path.c_str(), 0666);
      }};
  for (const auto& intrude : intruders) {
    intrude();
    EXPECT_EQ(store.find(key), std::nullopt);
    store.put(key, binary);
    EXPECT_EQ(store.find(key), binary);
    fs::remove(path);
  }
  EXPECT_TRUE(fs::exists(target));
}

TEST_F(Store, StaysWithinItsBoundAndKeepsWhatIsUsed) {
  constexpr uint64_t max_bytes = 16 * 5000;
  const cache::BinaryStore small(folder.path, max_bytes);
  small.put(key, binary);
  for (uint64_t number = 1; number <= 300; ++number) {
    small.put(key_for(number), std::string(1000, 'x'));
    // File times are coarse, so the order of use is spelled out.
    fs::last_write_time(
        small.path_of(key_for(number)),
        fs::file_time_type::clock::now() - std::chrono::seconds(1000 - number));
    ASSERT_LE(small.size().size_bytes, max_bytes);
  }
  EXPECT_GT(small.size().size_bytes, max_bytes * 3 / 4);
  EXPECT_FALSE(small.find(key_for(1)));
  EXPECT_TRUE(small.find(key_for(300)));

  const auto long_ago =
      fs::file_time_type::clock::now() - std::chrono::hours(1);
  fs::last_write_time(small.path_of(key), long_ago);
  EXPECT_EQ(small.find(key), binary);
  EXPECT_GT(fs::last_write_time(small.path_of(key)), long_ago);
  small.put(key_for(301), std::string(max_bytes, 'x'));
  EXPECT_FALSE(small.find(key_for(301)));
}

TEST_F(Store, AFullDiskLeavesNothingBehind) {
  EXPECT_EQ(status_of_child([&] {
              std::signal(SIGXFSZ, SIG_IGN);
              const rlimit room = {500, 500};
              setrlimit(RLIMIT_FSIZE, &room);
              store.put(key, std::string(1000, 'x'));
              return !store.find(key);
            }),
            0);
  EXPECT_TRUE(files_in(folder.path).empty());
}

TEST_F(Store, DoesNotTrustAFolderThatOthersCanWrite) {
  store.put(key, binary);
  const std::string shard = fs::path(store.path_of(key)).parent_path();
  for (const std::string& path : {folder.path, shard}) {
    for (const mode_t mode : {0707, 01777}) {
      chmod(path.c_str(), mode);
      EXPECT_EQ(store.find(key), std::nullopt) << path;
    }
    chmod(path.c_str(), 0755);
    EXPECT_EQ(store.find(key), binary);
  }
  if (geteuid() == 0) {
    ASSERT_EQ(chown(folder.path.c_str(), 12345, 12345), 0);
    EXPECT_EQ(store.find(key), std::nullopt);
  }
  chmod(folder.path.c_str(), 0777);
  store.put(key_for(1), binary);
  EXPECT_EQ(files_in(folder.path).size(), 1U);
  EXPECT_NE(cache_info().problem.find("chmod"), std::string::npos);
  EXPECT_TRUE(throws<Error>(clear_cache, {{"other users can write"}}));
}

TEST_F(Store, VerifyAndClearTouchOnlyOurEntries) {
  for (uint64_t number = 0; number < 5; ++number) {
    store.put(key_for(number), binary);
  }
  const cache::TuningStore tunings(folder.path);
  EXPECT_EQ(tunings.put("k", {.group_size = {32, 4, 2}}), "");
  const std::string shard = fs::path(store.path_of(key)).parent_path();
  const std::vector<std::string> others = {folder.path + "/notes.txt",
                                           shard + "/mine.kernel",
                                           store.path_of(key) + ".backup"};
  for (const std::string& path : others) {
    write_file_atomically(path, "mine");
  }
  write_file_atomically(store.path_of(key), "torn");
  const CacheVerification found = verify_cache();
  EXPECT_EQ(found.sound_entries, 4U);
  EXPECT_EQ(found.damaged, std::vector{store.path_of(key)});
  EXPECT_EQ(cache_info().kernels.entries, 4U);
  EXPECT_EQ(clear_cache().entries, 4U);
  EXPECT_EQ(files_in(folder.path).size(), others.size() + 1);
  EXPECT_EQ(tunings.find("k"), (Size3{32, 4, 2}));
  EXPECT_EQ(cache_info().tuning_results, 1U);
}

TEST_F(Store, ReadsOnlyTuningResultsOfItsOwnFormat) {
  const cache::TuningStore tunings(folder.path);
  tunings.put("k", {.kernel = "not \xff UTF-8"});
  const auto size_from = [&](const std::string& text) {
    write_file_atomically(folder.path + "/tuning/k.json", text);
    return tunings.find("k");
  };
  EXPECT_EQ(size_from(R"({"format":1,"key":"k","group_size":[8,2,1],"x":0})"),
            (Size3{8, 2, 1}));
  for (const char* text : {R"({"format":2,"key":"k","group_size":[8,2,1]})",
                           R"({"format":1,"key":"j","group_size":[8,2,1]})",
                           R"({"format":1,"key":"k","group_size":[8,0,1]})",
                           R"({"format":1,"key":"k","group_size":[8,-2,1]})",
                           R"({"format":1,"key":"k","group_size":[65536,1,1]})",
                           R"({"format":1,"key":"k","group_size":[8,"2",1]})",
                           R"({"format":1,"key":"k","group_size":[8,2]})",
                           R"({"format":1,"key":"k","group_si)", "[]", ""}) {
    EXPECT_EQ(size_from(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace metalloid::test
