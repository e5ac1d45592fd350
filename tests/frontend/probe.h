#pragma once

#include "compiler/module.h"
#include "support/fixture.h"

namespace metalloid::test {

class ProbeTest : public DeviceTest {
 protected:
  /// Runs `body` in one thread. `in` holds 0, 1, 2... and hides them from the
  /// optimiser; `say(x)` reports a value.
  void check(const std::string& declarations, const std::string& body,
             const std::vector<double>& expected,
             const CompileOptions& options = {}) {
    const Kernel kernel =
        compile(
            "#include <metal_stdlib>\nusing namespace metal;\n" + declarations +
                "\n#define say(...) *out++ = float(__VA_ARGS__)\n"
                "kernel void probe(device float* out, device const int* in) {" +
                body + "}",
            options)
            .kernel("probe");
    const Array out = poisoned<float>(expected.size());
    kernel.launch(kernel.plan(Groups{1}, GroupSize{1}),
                  {out, upload(std::vector<int32_t>{0, 1, 2, 3, 4, 5, 6, 7})});
    EXPECT_TRUE(all_close(out, expected, {}));
  }
};

/// What the front end says of kernel `k`, in a file named user.metal.
inline std::string fault_of(const std::string& source) try {
  const msl::Module module(source, {.file_name = "user.metal"});
  module.kernel("k", {});
  return "no error";
} catch (const CompileError& error) {
  return error.what();
}

/// Whether the source is refused at its second line, with these words.
inline testing::AssertionResult is_refused(const std::string& source,
                                           std::string_view words) {
  const std::string message = fault_of(source);
  return testing::AssertionResult(
             message.starts_with("[compile] user.metal:2: error: ") &&
             message.find(words) != std::string::npos)
         << source.substr(0, 200) << "\n"
         << message;
}

}  // namespace metalloid::test
