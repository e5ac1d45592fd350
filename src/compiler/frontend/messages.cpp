#include "compiler/frontend/messages.h"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnostic.h>
#include <clang/Sema/Sema.h>
#include <llvm/ADT/SmallSet.h>
#include <llvm/Support/Regex.h>

#include "base/format.h"
#include "metalloid/error.h"

namespace metalloid::compiler {
namespace {

using Level = clang::DiagnosticsEngine::Level;

constexpr size_t most_errors_shown = 5;
constexpr size_t most_errors_kept = 2000;
constexpr size_t most_warnings = 100;
constexpr int most_notes = 8;
constexpr size_t longest_line_shown = 2000;

/// The dialect's spellings of types, and MSL's.
std::string in_msl_words(std::string text) {
  static constexpr std::pair<const char*, const char*> spellings[] = {
      {"(const )?__constant", "constant"},
      {"generic address space", "address space 'thread'"},
      {"__global", "device"},
      {"__local", "threadgroup"},
      {"__private", "thread"},
      {"_Float16", "half"},
      {"__bf16", "bfloat"},
      {"__msl_packed", "packed_vec"},
      {" __restrict", ""},
      {"unsigned (char|short|int|long)", "u\\1"},
      {"([a-z]+) __attribute__\\(\\(ext_vector_type\\(([0-9]+)U?L?\\)\\)\\)",
       "\\1\\2"},
      {" \\(vector of [0-9]+ '[a-z ]+' values\\)", ""},
      {"('[^']+') \\(aka \\1\\)", "\\1"}};
  for (const auto& [pattern, replacement] : spellings) {
    const llvm::Regex regex(pattern);
    while (regex.match(text)) {
      text = regex.sub(replacement, text);
    }
  }
  return text;
}

/// Whether it names two pointers to different spaces. Clang's words do not show
/// that, since `thread` leaves no trace in a type.
bool differs_in_space(const clang::Diagnostic& diagnostic) {
  llvm::SmallSet<clang::LangAS, 2> spaces;
  for (unsigned index = 0; index < diagnostic.getNumArgs(); ++index) {
    if (diagnostic.getArgKind(index) == clang::DiagnosticsEngine::ak_qualtype) {
      const clang::QualType referent =
          clang::QualType::getFromOpaquePtr(
              reinterpret_cast<void*>(diagnostic.getRawArg(index)))
              ->getPointeeType();
      if (!referent.isNull()) {
        spaces.insert(referent.getAddressSpace());
      }
    }
  }
  return spaces.size() > 1;
}

}  // namespace

std::string Messages::shown(
    Level level, clang::SourceLocation location, llvm::StringRef text,
    llvm::ArrayRef<clang::CharSourceRange> ranges) const {
  if (location.isInvalid() || !compiler_.hasSourceManager()) {
    return formatted("error: {}\n", text.str());
  }
  std::string result;
  llvm::raw_string_ostream stream(result);
  clang::TextDiagnostic(stream, compiler_.getLangOpts(),
                        compiler_.getDiagnosticOpts())
      .emitDiagnostic(
          clang::FullSourceLoc(location, compiler_.getSourceManager()), level,
          text, ranges, {});
  // The error's own line comes first, before any "In file included from".
  llvm::SmallVector<llvm::StringRef> lines;
  llvm::StringRef(result).rtrim('\n').split(lines, '\n');
  std::string kept;
  for (const llvm::StringRef line : lines) {
    if (!line.starts_with("In file included from")) {
      kept += line.substr(0, longest_line_shown).str() + "\n";
    }
  }
  return kept;
}

void Messages::add_error(const clang::Diagnostic& diagnostic,
                         llvm::StringRef text) {
  Message message = {.location = diagnostic.getLocation()};
  message.origin = message.location;
  if (compiler_.hasSema()) {
    // A fault inside the library is shown where the user's code leads to it.
    for (const auto& context :
         llvm::reverse(compiler_.getSema().CodeSynthesisContexts)) {
      if (context.PointOfInstantiation.isValid()) {
        message.origin = context.PointOfInstantiation;
        if (compiler_.getSourceManager().isInSystemHeader(message.location)) {
          message.location = message.origin;
        }
      }
    }
  }
  if (progress) {
    message.progress = progress();
  }
  const bool is_moved = message.location != diagnostic.getLocation();
  message.text = shown(Level::Error, message.location, text,
                       diagnostic.getRanges().take_front(is_moved ? 0 : 4));
  errors.push_back(std::move(message));
}

void Messages::HandleDiagnostic(Level level,
                                const clang::Diagnostic& diagnostic) {
  DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
  llvm::SmallString<256> text;
  diagnostic.FormatDiagnostic(text);
  const clang::SourceLocation location = diagnostic.getLocation();
  if (level == Level::Note) {
    const bool is_in_library =
        location.isValid() &&
        diagnostic.getSourceManager().isInSystemHeader(location) &&
        compiler_.getFrontendOpts().OutputFile.empty();
    if (notes_left_ > 0 && location.isValid() && !is_in_library) {
      --notes_left_;
      errors.back().text += shown(level, location, in_msl_words(text.c_str()),
                                  diagnostic.getRanges());
    }
    return;
  }
  notes_left_ = 0;
  if (diagnostic.getID() == clang::diag::pp_hash_warning) {
    if (warnings.size() < most_warnings) {
      warnings.push_back(formatted(
          "{}: warning: {}", place_of(diagnostic.getSourceManager(), location),
          text.c_str()));
    }
  } else if (level >= Level::Error && errors.size() < most_errors_kept) {
    if (diagnostic.getID() == clang::diag::err_pp_file_not_found) {
      text += ". Add the folder that holds it to the include folders (-I)";
    }
    if (differs_in_space(diagnostic)) {
      text += ". They are in different address spaces";
    }
    add_error(diagnostic, in_msl_words(text.c_str()));
    notes_left_ = most_notes;
  }
}

std::string Messages::error_text(clang::SourceLocation location,
                                 llvm::StringRef cause) const {
  return llvm::StringRef(shown(Level::Error, location, cause, {}))
      .rtrim('\n')
      .str();
}

void Messages::throw_errors() const {
  std::string text;
  for (const Message& error :
       llvm::ArrayRef(errors).take_front(most_errors_shown)) {
    text += error.text;
  }
  if (!text.empty()) {
    text.pop_back();
    throw CompileError(text);
  }
}

void report_error(clang::DiagnosticsEngine& engine,
                  clang::SourceLocation location, llvm::StringRef cause) {
  engine.Report(location, engine.getCustomDiagID(Level::Error, "%0")) << cause;
}

std::string place_of(const clang::SourceManager& sources,
                     clang::SourceLocation location) {
  const clang::PresumedLoc place =
      sources.getPresumedLoc(sources.getFileLoc(location));
  return place.isValid()
             ? formatted("{}:{}", place.getFilename(), place.getLine())
             : "<unknown>";
}

}  // namespace metalloid::compiler
