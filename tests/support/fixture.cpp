#include "support/fixture.h"

#include <algorithm>
#include <map>
#include <set>
#include <variant>

#include "base/format.h"
#include "support/full_run.h"

namespace metalloid::test {
namespace {

constexpr int hopper = 90;

bool is_present(const std::string& name) {
  static const std::vector<DeviceInfo> available = Device::available();
  return std::ranges::any_of(available, [&](const DeviceInfo& info) {
    return info.name.starts_with(name);
  });
}

std::string identity_of(std::string_view text, const CompileOptions& options) {
  std::string key =
      formatted("{}|{}|", static_cast<int>(options.math), options.file_name);
  for (const std::string& folder : options.include_dirs) {
    key += formatted("I{}|", folder);
  }
  for (const auto& [name, value] : options.defines) {
    key += formatted("D{}={}|", name, value);
  }
  for (const auto& [name, numbers] : options.constants) {
    for (const Number& number : numbers) {
      std::visit([&, &name = name](
                     auto value) { key += formatted("C{}={}|", name, value); },
                 number.value);
    }
  }
  return key.append(text);
}

void compile_cubins(std::string_view text, const CompileOptions& options) {
  static std::set<std::string> done;
  const std::string identity = identity_of(text, options);
  if (done.contains(identity)) {
    return;
  }
  const Source source = Source::from_text(text, options);
  for (const std::string& name : source.names()) {
    try {
      EXPECT_TRUE(source.compile_cubin(name, hopper).starts_with("\177ELF"))
          << name;
    } catch (const CompileError& error) {
      ADD_FAILURE() << name << ": " << error.what();
    } catch (const DeviceError& error) {
      skip(formatted("No GPU, and not compiled for one: {}", error.what()));
    }
  }
  done.insert(identity);
}

}  // namespace

std::vector<std::string> device_names() { return {"cpu", "cuda", "metal"}; }

void skip(const std::string& reason) {
  [&] { GTEST_SKIP() << reason; }();
  // GoogleTest takes this exception to mean that the outcome is recorded.
  throw testing::AssertionException(testing::TestPartResult(
      testing::TestPartResult::kSkip, __FILE__, __LINE__, reason.c_str()));
}

Device DeviceTest::device(const DeviceOptions& options) const {
  if (!on_cpu() && !is_present(GetParam())) {
    skip(formatted("Not run: this machine has no {} device.", GetParam()));
  }
  return Device::open(GetParam(), options);
}

void DeviceTest::will_compile(std::string_view text,
                              const CompileOptions& options) const {
  if (GetParam() == "cuda" && !is_present("cuda") && is_full_run()) {
    compile_cubins(text, options);
  }
}

Library DeviceTest::compile(std::string_view text,
                            const CompileOptions& options) const {
  // Never destroyed: a driver may be gone by the time that statics are.
  static auto& libraries = *new std::map<std::string, Library>;
  const std::string key = GetParam() + identity_of(text, options);
  if (!libraries.contains(key)) {
    libraries.emplace(key, compile(text, options, {}));
  }
  return libraries.at(key);
}

Library DeviceTest::compile(std::string_view text,
                            const CompileOptions& options,
                            const DeviceOptions& lowered) const {
  will_compile(text, options);
  return device(lowered).compile(text, options);
}

}  // namespace metalloid::test
