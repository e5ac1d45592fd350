#include "msl/module.h"

#include <algorithm>
#include <numeric>

#include "base/embedded.h"
#include "base/format.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text_encoding.h"
#include "metalloid/error.h"
#include "msl/kernels.h"
#include "msl/library_index.h"
#include "msl/lower/function_constants.h"
#include "msl/metal/text.h"
#include "msl/preprocessor.h"
#include "msl/refusals.h"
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

std::string code_fingerprint_of(const TokenStream& stream) {
  std::string text;
  for (const Token& token : stream.tokens) {
    text.append(token.text).append(1, '\0');
  }
  return Hasher().add(text).hex();
}

std::string fingerprint_of(const TokenStream& stream, std::string_view code) {
  std::string text;
  for (const Token& token : stream.tokens) {
    text.append(1, static_cast<char>(token.kind));
    text.append(reinterpret_cast<const char*>(&token.location),
                sizeof token.location);
  }
  Hasher hasher;
  for (const std::string& file : stream.files) {
    hasher.add(file);
  }
  return hasher.add(code).add(text).hex();
}

bool has_any(std::string_view text,
             std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) {
    return text.find(part) != std::string_view::npos;
  });
}

/// The text with its defines before it. Empty if it includes a file, since
/// Metal is given a string and no folders, or if Metal could read it otherwise.
std::string standalone_text(std::string_view text,
                            const CompileOptions& options,
                            const TokenStream& stream) {
  const auto is_built_in = [](const std::string& file) {
    return file.starts_with('<') ||
           (file.starts_with("metal_") &&
            file.find_first_of("./") == std::string::npos);
  };
  if (!std::all_of(stream.files.begin() + 1, stream.files.end(), is_built_in)) {
    return {};
  }
  std::string defines;
  for (const auto& [name, value] : options.defines) {
    const std::string line = formatted("#define {} {}", name, value);
    if (has_any(line, {"\n", "\r", "\\", "??"})) {
      return {};
    }
    defines += as_utf8(line) + '\n';
  }
  std::string whole = formatted(
      "{}{}{}", defines, defines.empty() ? "" : "#line 1\n", as_utf8(text));
  return has_any(whole, {{"\0", 1}, "\xef\xbb\xbf"}) ? std::string() : whole;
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
  State(const TokenStream& stream, Math math, std::string standalone)
      : program(stream, library_index().templates),
        kernels(find_kernels(program)),
        code_fingerprint(code_fingerprint_of(stream)),
        fingerprint(fingerprint_of(stream, code_fingerprint)),
        math(math),
        standalone(std::move(standalone)) {
    for (const KernelSite& kernel : kernels) {
      names.push_back(kernel.name);
    }
  }

  const KernelSite& site(std::string_view name) const {
    const auto found = std::ranges::find(kernels, name, &KernelSite::name);
    if (found == kernels.end()) {
      refuse_other_stage(name, program);
      throw ArgumentError(formatted("[kernel] {} has no kernel named '{}'. {}.",
                                    program.files[0], name,
                                    advice_for(name, names)));
    }
    return *found;
  }

  Translation translation(std::string_view name) const {
    return {program, site(name)};
  }

  Program program;
  std::vector<KernelSite> kernels;
  std::vector<std::string> names;
  std::string code_fingerprint;
  std::string fingerprint;
  Math math;
  std::string standalone;
};

Module::Module(std::string_view text, const CompileOptions& options) {
  const TokenStream stream = preprocess_source(text, options);
  std::ranges::for_each(stream.warnings, write_log_line);
  state_ = reporting_faults(stream.files, [&] {
    return std::make_unique<const State>(
        stream, options.math, standalone_text(text, options, stream));
  });
}

Module::~Module() = default;

const std::vector<std::string>& Module::names() const { return state_->names; }

const std::string& Module::fingerprint() const { return state_->fingerprint; }

const std::string& Module::code_fingerprint() const {
  return state_->code_fingerprint;
}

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

LoopForm Module::lower_to_loops(std::string_view name,
                                const Constants& constants) const {
  return reporting_faults(state_->program.files, [&] {
    return state_->translation(name).loop_form(constants, state_->math);
  });
}

std::string Module::for_metal(std::string_view name,
                              const MetalRequest& request) const {
  if (request.form == MetalRequest::Form::whole &&
      !state_->standalone.empty()) {
    return state_->standalone;
  }
  return reporting_faults(state_->program.files, [&] {
    return metal_text(state_->program, state_->site(name), request);
  });
}

std::vector<FunctionConstant> Module::function_constants() const {
  return function_constants_of(state_->program);
}

const std::string& Module::file_name() const {
  return state_->program.files[0];
}

std::string Module::preprocessed_text() const {
  const Program& program = state_->program;
  return write_source(flatten(program.declarations), program.files);
}

}  // namespace metalloid::msl
