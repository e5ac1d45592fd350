#include "linalg.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "metalloid/linalg.h"
#include "settings.h"

namespace metalloid::python {
namespace {

using Arrays = std::map<std::string_view, Array>;

struct Settings {
  ops::MatrixTuning tuning;
  std::string subscripts;
  ops::Operand operand = ops::Operand::a;
  ops::AttentionSettings attention;
};

ops::Causal causal_from(nb::handle value, const Subject& subject) {
  constexpr const char* kind = R"("top_left", "bottom_right" or None)";
  const auto name = setting_from<std::string_view>(value, subject, kind);
  if (name != "top_left" && name != "bottom_right") {
    subject.refuse("is " + describe(value) + ". Give " + kind + ".");
  }
  return name == "top_left" ? ops::Causal::top_left : ops::Causal::bottom_right;
}

ops::MatrixTuning matrix_tuning_from(nb::handle given, const Subject& subject) {
  ops::MatrixTuning tuning;
  const std::map<std::string_view, uint64_t*> limits = {
      {"max_length", &tuning.max_length},
      {"max_batch", &tuning.max_batch},
      {"max_elements", &tuning.max_elements}};
  for (const auto [key, value] :
       setting_from<nb::dict>(given, subject, "a dict")) {
    const auto name =
        setting_from<std::string_view>(key, subject, "names as keys");
    if (name == "use_libraries") {
      tuning.use_libraries = setting_from<bool>(value, subject, "a bool");
    } else if (name == "use_simdgroups") {
      tuning.use_simdgroups = setting_from<bool>(value, subject, "a bool");
    } else if (limits.contains(name)) {
      *limits.at(name) = setting_from<uint64_t>(value, subject, "a count");
    } else {
      subject.refuse("has the key " + describe(key) +
                     ". Give the names in docs/matrices.md.");
    }
  }
  return tuning;
}

Settings settings_from(std::string_view name, const nb::dict& given) {
  Settings settings;
  for (const auto [key, value] : given) {
    const Subject subject = {name, nb::cast<std::string_view>(key)};
    if (subject.name == "subscripts" && name.starts_with("einsum")) {
      settings.subscripts = setting_from<std::string>(value, subject, "a str");
    } else if (subject.name == "operand" && name.ends_with("_vjp")) {
      settings.operand = nb::cast<std::string_view>(value) == "a"
                             ? ops::Operand::a
                             : ops::Operand::b;
    } else if (subject.name == "device" || value.is_none()) {
      continue;
    } else if (subject.name == "scale" && name == "attention") {
      settings.attention.scale =
          setting_from<float>(value, subject, "a number");
    } else if (subject.name == "causal" && name == "attention") {
      settings.attention.causal = causal_from(value, subject);
    } else if (subject.name == "tuning") {
      settings.tuning = matrix_tuning_from(value, subject);
    } else {
      subject.refuse("is unknown. The options are out, device and tuning.");
    }
  }
  return settings;
}

void run_on_matrices(std::string_view name, const Settings& s, const Arrays& in,
                     const ops::Options& options) {
  if (name == "attention") {
    ops::AttentionSettings settings = s.attention;
    if (in.contains("mask")) {
      settings.mask = in.at("mask");
    }
    ops::attention(in.at("q"), in.at("k"), in.at("v"), settings, options,
                   s.tuning);
    return;
  }
  const Array& a = in.at("a");
  const Array& b = in.at("b");
  if (name == "matmul") {
    ops::matmul(a, b, options, s.tuning);
  } else if (name == "einsum") {
    ops::einsum(s.subscripts, a, b, options, s.tuning);
  } else if (name == "matmul_vjp") {
    ops::matmul_vjp(in.at("dy"), a, b, s.operand, options, s.tuning);
  } else {
    ops::einsum_vjp(s.subscripts, in.at("dy"), a, b, s.operand, options,
                    s.tuning);
  }
}

}  // namespace

MatrixOperation matrix_operation_for(std::string_view name,
                                     const nb::dict& settings) {
  if (!name.starts_with("matmul") && !name.starts_with("einsum") &&
      name != "attention") {
    return {};
  }
  return [name, read = settings_from(name, settings)](
             const Arrays& arrays, const ops::Options& options) {
    run_on_matrices(name, read, arrays, options);
  };
}

}  // namespace metalloid::python
