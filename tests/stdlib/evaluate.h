#pragma once

#include <string>
#include <vector>

#include "support/fixture.h"

namespace metalloid::test {

/// The bodies that the tests of this program evaluate.
inline std::vector<std::string>& counted_bodies() {
  static std::vector<std::string> bodies;
  return bodies;
}

/// At namespace scope, it shows a body to the census, whichever tests are run.
inline std::string counted(std::string body) {
  return counted_bodies().emplace_back(std::move(body));
}

class StdlibTest : public DeviceTest {
 protected:
  /// Runs `body` in a thread for each `arity` inputs, in groups of 32. It reads
  /// those from `in` and writes `results` values to `out`; both are of MSL's
  /// `type`.
  template <class T>
  std::vector<T> evaluate(const std::string& type, const std::string& body,
                          const std::vector<T>& inputs, size_t results,
                          size_t arity = 3) const {
    const std::string source =
        "#include <metal_stdlib>\nusing namespace metal;\nusing Value = " +
        type +
        ";\nkernel void evaluate(const device Value* inputs, device Value* "
        "outputs, uint position [[thread_position_in_grid]]) {\n"
        "const device Value* in = inputs + position * " +
        std::to_string(arity) + ";\ndevice Value* out = outputs + position * " +
        std::to_string(results) + ";\n" + body + "}\n";
    const Kernel kernel = compile(source).kernel("evaluate");
    const size_t threads = inputs.size() / arity;
    const Array outputs = poisoned<T>(threads * results);
    kernel.launch(kernel.plan(Threads{threads}, GroupSize{32}),
                  {upload(inputs), outputs});
    return outputs.to_vector<T>();
  }
};

}  // namespace metalloid::test
