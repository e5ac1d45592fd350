#include "backend/diagnostics.h"

#include <gtest/gtest.h>

namespace metalloid::backend {
namespace {

TEST(Diagnostics, MoveAnErrorInTheLibraryToTheUsersLine) {
  constexpr std::string_view gcc =
      "<metalloid>/v.h: In instantiation of 'void f(T)':\n"
      "<metalloid>/v.h:3:1:   required from 'g'\n"
      "my (1).metal:7:12:   required from here\n"
      "<metalloid>/v.h:9:4: error: no {anonymous}::__msl::half\n";
  constexpr std::string_view clang =
      "<metalloid>/v.h:9:4: error: no (anonymous namespace)::__msl::half\n"
      "my (1).metal:7:12: note: in instantiation of 'f' requested here\n";
  constexpr std::string_view nvrtc =
      "<metalloid>/v.h(9): error: no __msl::half\n"
      "          detected during instantiation of \"f\" at line 7 of my "
      "(1).metal\n";
  for (const std::string_view log : {gcc, clang, nvrtc}) {
    EXPECT_EQ(
        explain_compile_errors("k", log),
        "[compile] my (1).metal:7: no half\nCorrect the source of kernel 'k'.");
  }
}

TEST(Diagnostics, DoNotBlameTheSourceForABrokenCompiler) {
  EXPECT_EQ(explain_compile_errors(
                "k", "c++: error: unrecognized option '-std=c++20'\n"),
            std::nullopt);
}

}  // namespace
}  // namespace metalloid::backend
