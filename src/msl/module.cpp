#include "msl/module.h"

#include <algorithm>
#include <numeric>

#include "base/embedded.h"
#include "base/format.h"
#include "base/hash.h"
#include "metalloid/error.h"
#include "msl/kernels.h"
#include "msl/library_index.h"
#include "msl/preprocessor.h"
#include "msl/syntax/writer.h"
#include "msl/translation.h"

namespace metalloid::msl {
namespace {

constexpr size_t max_suggestions = 8;

TokenStream preprocess_source(std::string_view text,
                              const CompileOptions& options) {
  const auto built_in = [](std::string_view name) {
    return find_embedded(prelude_files(), formatted("include/{}", name));
  };
  PreprocessOptions settings{options.file_name, options.include_dirs,
                             options.defines,
                             built_in("predefined.h").value_or(""), built_in};
  if (options.math == Math::fast) {
    settings.defines.try_emplace("__FAST_MATH__", "1");
  }
  return preprocess(text, settings);
}

std::string fingerprint_of(const TokenStream& stream) {
  std::string text;
  for (const Token& token : stream.tokens) {
    text.append(token.text)
        .append(1, '\0')
        .append(1, static_cast<char>(token.kind));
    text.append(reinterpret_cast<const char*>(&token.location),
                sizeof token.location);
  }
  Hasher hasher;
  for (const std::string& file : stream.files) {
    hasher.add(file);
  }
  return hasher.add(text).hex();
}

/// Runs a step of the front end, and words its Fault.
template <class Step>
auto reporting_faults(const std::vector<std::string>& files, const Step& step) {
  try {
    return step();
  } catch (const Fault& fault) {
    throw CompileError(formatted(
        "{}: error: {}{}.", place_of(fault.location, files), fault.what(),
        fault.other.line == 0 ? "" : " " + place_of(fault.other, files)));
  }
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1,
                                    diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row.back();
}

std::string advice_for(std::string_view wanted,
                       const std::vector<std::string>& names) {
  if (names.empty()) {
    return "It has none: mark a function `kernel`, or instantiate a template "
           "with [[host_name]]";
  }
  std::vector<std::pair<size_t, std::string_view>> ranked;
  ranked.reserve(names.size());
  for (const std::string& name : names) {
    ranked.emplace_back(edit_distance(wanted.substr(0, 256), name), name);
  }
  std::ranges::sort(ranked);
  std::string advice =
      names.size() > max_suggestions
          ? formatted("The nearest of its {} are", names.size())
          : "It has";
  for (size_t i = 0; i < std::min(ranked.size(), max_suggestions); ++i) {
    advice += formatted("{} '{}'", i == 0 ? "" : ",", ranked[i].second);
  }
  return advice;
}

}  // namespace

struct Module::State {
  State(const TokenStream& stream, Math math)
      : program(stream, library_index().templates),
        kernels(find_kernels(program)),
        fingerprint(fingerprint_of(stream)),
        math(math) {
    for (const KernelSite& kernel : kernels) {
      names.push_back(kernel.name);
    }
  }

  Translation translation(std::string_view name) const {
    const auto found = std::ranges::find(kernels, name, &KernelSite::name);
    if (found == kernels.end()) {
      throw ArgumentError(formatted("[kernel] {} has no kernel named '{}'. {}.",
                                    program.files[0], name,
                                    advice_for(name, names)));
    }
    return {program, *found};
  }

  Program program;
  std::vector<KernelSite> kernels;
  std::vector<std::string> names;
  std::string fingerprint;
  Math math;
};

Module::Module(std::string_view text, const CompileOptions& options) {
  const TokenStream stream = preprocess_source(text, options);
  state_ = reporting_faults(stream.files, [&] {
    return std::make_unique<const State>(stream, options.math);
  });
}

Module::~Module() = default;

const std::vector<std::string>& Module::names() const { return state_->names; }

const std::string& Module::fingerprint() const { return state_->fingerprint; }

Entry Module::entry(std::string_view name) const {
  return reporting_faults(state_->program.files,
                          [&] { return state_->translation(name).entry(); });
}

std::string Module::lower(std::string_view name, const Constants& constants,
                          Target target) const {
  return reporting_faults(state_->program.files, [&] {
    return state_->translation(name).text(constants, target, state_->math);
  });
}

std::string Module::preprocessed_text() const {
  const Program& program = state_->program;
  return write_source(
      flatten(program.declarations, [](const Declaration&) { return true; }),
      program.files);
}

}  // namespace metalloid::msl
