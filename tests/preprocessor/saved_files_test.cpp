#include <gtest/gtest.h>

#include <locale>

#include "base/text_encoding.h"
#include "metalloid/profile.h"
#include "metalloid/source.h"
#include "preprocessor/harness.h"

namespace metalloid::msl {
namespace {

using namespace std::string_literals;

TEST(SavedFiles, BytesThatAreNotUtf8AreLatin1) {
  EXPECT_EQ(as_utf8("aé€😀"), "aé€😀");
  EXPECT_EQ(as_utf8("a\xe9z\xe9"), "aézé");
  EXPECT_EQ(as_utf8("\xc0\xaf \xed\xa1\xa1 \xf4\xa1\xa1\xa1"), "À¯ í¡¡ ô¡¡¡");
  EXPECT_EQ(as_utf8("\xff\xfe\x01\xd8z\0"s), "\ufffdz");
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
    put(folder, "it's é/c.h", save(header));
    return Source::from_file(put(folder, "it's é/k.metal", save(source)),
                             {.constants = {{"1000", {1234.5}}}})
        .translate("k", Target::cuda);
  };
  const std::string clean = translation([](std::string text) { return text; });
  EXPECT_NE(clean.find("1.5f"), std::string::npos);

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
}  // namespace metalloid::msl
