#include <gtest/gtest.h>

#include <locale>

#include "base/files.h"
#include "base/text_encoding.h"
#include "metalloid/profile.h"
#include "metalloid/source.h"

namespace metalloid::test {
namespace {

using namespace std::string_literals;

TEST(SavedFiles, AreShownAsValidUtf8) {
  EXPECT_EQ(as_utf8("\xef\xbb\xbf"
                    "aé€😀"),
            "aé€😀");
  EXPECT_EQ(as_utf8("a\xe9z\xe9"), "a\ufffdz\ufffd");
  EXPECT_EQ(as_utf8("\xff\xfe\x3d\xd8\0\xdez\0"s), "😀z");
  EXPECT_EQ(as_utf8("\xfe\xff\xd8\x3d\xde\0\0z"s), "😀z");
  EXPECT_EQ(as_utf8("\0\0\xfe\xff\0\x01\xf6\0"s), "😀");
  EXPECT_TRUE(as_utf8("\xff\xfe\x01\xd8z\0"s).starts_with("\ufffd"));
}

std::string put(const TemporaryDirectory& folder, const std::string& name,
                std::string_view text) {
  write_file_atomically(folder.file(name), text);
  return folder.file(name);
}

/// Only for ASCII.
std::string as_windows_utf16(std::string_view text) {
  std::string bytes = "\xff\xfe";
  for (const char c : text) {
    bytes += (c == '\n' ? "\r\0"s : ""s) + c + '\0';
  }
  return bytes;
}

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

TEST(SavedFiles, NeitherTheEditorNorTheHostsLocaleChangesATranslation) {
  const TemporaryDirectory folder;
  const std::string header =
      "#line 12345\nconstant float c [[function_constant(1000)]];\n";
  const std::string source =
      "#include \"c.h\"\nkernel void k(device float& y) { y = \\\nc * 1.5; }";
  const auto translation = [&](const auto& save) {
    put(folder, "c.h", save(header));
    return Source::from_file(put(folder, "k.metal", save(source)),
                             {.constants = {{"1000", {1234.5}}}})
        .translate("k", Target::cuda);
  };
  const std::string clean = translation([](std::string text) { return text; });
  // The bits of 1234.5 * 1.5, in decimal or in hexadecimal.
  EXPECT_TRUE(clean.find("1156020224") != std::string::npos ||
              clean.find("44E77800") != std::string::npos)
      << clean;

  const std::locale before = std::locale::global(
      std::locale(std::locale::classic(), new DecimalComma));
  EXPECT_EQ(translation(as_windows_utf16), clean);
  const std::string profile =
      as_windows_utf16("{\"limits\":\n{\"max_group_size\": 1000}}");
  EXPECT_EQ(profile_limits(put(folder, "p.json", profile)).max_group_size,
            1000);
  std::locale::global(before);
}

}  // namespace
}  // namespace metalloid::test
