#include "compiler/metal/writer.h"

#include "base/format.h"

namespace metalloid::compiler::metal {
namespace {

// Up to this many blank lines are shorter than a #line.
constexpr unsigned max_blank_lines = 6;

std::string line_directive(const clang::PresumedLoc& place) {
  std::string file;
  llvm::raw_string_ostream(file).write_escaped(place.getFilename());
  return formatted("#line {} \"{}\"\n", place.getLine(), file);
}

}  // namespace

Writer::Writer(Unit& unit, const std::vector<Pragma>& pragmas)
    : tokens_(unit.tokens()),
      sources_(unit.sema().getSourceManager()),
      concatenation_(unit.sema().getPreprocessor()) {
  auto pragma = pragmas.begin();
  for (size_t at = 0, position = 0; at <= tokens_.size(); ++at) {
    if (tokens_[at].isAnnotation()) {
      continue;
    }
    for (; pragma != pragmas.end() && pragma->position <= position; ++pragma) {
      pragmas_[at] += formatted("#pragma {}\n", pragma->text);
    }
    ++position;
  }
}

void Writer::write(TokenRange range) {
  for (size_t at = range.begin; at < range.end; ++at) {
    if (at != range.begin) {
      write_pragmas_before(at);
    }
    if (!tokens_[at].isAnnotation()) {
      write_token(at);
    }
  }
}

void Writer::write_pragmas_before(size_t token) {
  if (const auto found = pragmas_.find(token); found != pragmas_.end()) {
    text_ += (text_.ends_with('\n') ? "" : "\n") + found->second;
    line_ = 0;
  }
}

void Writer::write(llvm::StringRef text) {
  text_ += text_.ends_with('\n') ? "" : " ";
  text_ += text;
  next_token_ = 0;
}

void Writer::move_to(size_t token) {
  const clang::PresumedLoc place =
      sources_.getPresumedLoc(tokens_[token].getLocation());
  if (line_ != 0 && file_ == place.getFilename() &&
      place.getLine() - line_ <= max_blank_lines) {
    text_.append(place.getLine() - line_, '\n');
  } else {
    text_ += (text_.ends_with('\n') ? "" : "\n") + line_directive(place);
  }
  file_ = place.getFilename();
  line_ = place.getLine();
  if (text_.ends_with('\n')) {
    text_.append(place.getColumn() - 1, ' ');
  }
}

void Writer::write_token(size_t index) {
  move_to(index);
  const clang::Token& token = tokens_[index];
  const bool is_apart =
      index == 0 || index != next_token_ || token.hasLeadingSpace() ||
      concatenation_.AvoidConcat(tokens_[index - 2], tokens_[index - 1], token);
  if (is_apart && !llvm::isSpace(text_.back())) {
    text_ += ' ';
  }
  const std::string spelling = tokens_.spelling(index);
  text_ += spelling;
  // A raw string may have several lines.
  line_ += llvm::count(spelling, '\n');
  next_token_ = index + 1;
}

}  // namespace metalloid::compiler::metal
