#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <thread>

#include "base/checked.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/numerals.h"
#include "base/once_map.h"
#include "base/process.h"
#include "base/shared_library.h"
#include "metalloid/dtype.h"
#include "metalloid/error.h"

namespace metalloid {
namespace {

using namespace std::chrono_literals;

TEST(Hasher, KeepsFieldsApart) {
  const std::string hash = Hasher().add("ab").add("c").hex();
  EXPECT_EQ(hash.size(), 32U);
  EXPECT_EQ(hash, Hasher().add("ab").add("c").hex());
  EXPECT_NE(hash, Hasher().add("a").add("bc").hex());
  EXPECT_NE(hash, Hasher().add("ab").add("c").add("").hex());
}

TEST(Checked, ReportsOrSaturates) {
  constexpr uint64_t top = ~uint64_t{0};
  EXPECT_EQ(checked_multiply<uint64_t>(1ULL << 32, 1ULL << 32), std::nullopt);
  EXPECT_EQ(checked_multiply<uint64_t>(0xffffffff, 0x100000001), top);
  EXPECT_EQ(saturating_add(top, 1), top);
  EXPECT_EQ(divide_rounding_up(top, 2), 1ULL << 63);
  EXPECT_EQ(round_up(140, 16), 144U);
  EXPECT_EQ(round_up(top - 3, 16), top);
}

TEST(Numerals, PrintAndParse) {
  EXPECT_EQ(with_commas(999), "999");
  EXPECT_EQ(with_commas(4294967296), "4,294,967,296");
  EXPECT_EQ(count_of(1, "byte"), "1 byte");
  EXPECT_EQ(parse_unsigned("c004", 16), 49156U);
  for (const char* bad : {"", "-1", "1 ", "18446744073709551616"}) {
    EXPECT_EQ(parse_unsigned(bad), std::nullopt) << bad;
  }
}

TEST(DTypes, HaveNumPyAndMslNames) {
  EXPECT_EQ(dtype_named("half"), DType::float16);
  EXPECT_EQ(dtype_named("complex64"), DType::complex64);
  EXPECT_EQ(dtype_named(""), std::nullopt);
  EXPECT_EQ(size_bytes(DType::bfloat16), 2U);
}

TEST(Files, AreReplacedWholeOrNotAtAll) {
  std::string path;
  {
    const TemporaryDirectory folder;
    path = folder.path();
    const std::string bytes("a\0b", 3);
    write_file_atomically(folder.file("x"), "older and longer");
    write_file_atomically(folder.file("x"), bytes);
    EXPECT_EQ(read_file(folder.file("x")), bytes);

    std::filesystem::create_directory(folder.file("taken"));
    EXPECT_THROW(write_file_atomically(folder.file("taken"), "z"), Error);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path), {}), 2);
    EXPECT_EQ(read_file(folder.file("taken")), std::nullopt);
    EXPECT_EQ(read_file(folder.file("none")), std::nullopt);
  }
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST(Processes, GetTheirArgumentsAsText) {
  const ProcessResult result =
      run_process({find_program("echo").value(), "$HOME;", "*"}, 20s);
  EXPECT_TRUE(result.succeeded());
  EXPECT_EQ(result.output, "$HOME; *\n");
}

TEST(Processes, ReportEachEnding) {
  using Ending = ProcessResult::Ending;
  EXPECT_EQ(run_process({find_program("false").value()}, 20s).code, 1);
  EXPECT_EQ(run_process({find_program("sleep").value(), "60"}, 30ms).ending,
            Ending::timed_out);
  const ProcessResult missing = run_process({"/no/such/program"}, 20s);
  EXPECT_EQ(missing.ending, Ending::not_started);
  EXPECT_EQ(missing.code, ENOENT);
  EXPECT_EQ(find_program("no-such-program"), std::nullopt);
}

TEST(SharedLibraries, SayWhyTheyDidNotLoad) {
  const SharedLibrary library("libno-such-library.so");
  EXPECT_FALSE(library);
  EXPECT_NE(library.failure().find("libno-such-library"), std::string::npos);
  EXPECT_EQ(library.find<int()>("getpid"), nullptr);
}

TEST(OnceMap, MakesEachValueOnceAndRetriesAFailure) {
  OnceMap<int, int> map;
  EXPECT_THROW(map.get(0, []() -> int { throw Error("no"); }), Error);
  EXPECT_EQ(map.find(0), nullptr);
  std::atomic<int> made = 0;
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int key = 0; key < 100; ++key) {
        const auto make = [&] {
          ++made;
          return key * key;
        };
        EXPECT_EQ(map.get(key, make), key * key);
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  EXPECT_EQ(made, 100);
}

TEST(ForkSafeMutex, IsOpenInAChild) {
  ForkSafeMutex mutex;
  const std::lock_guard held(mutex);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    mutex.lock();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace metalloid
