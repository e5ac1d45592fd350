#include "check/waivers/project_file.h"

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/format.h"
#include "base/text_encoding.h"
#include "metalloid/error.h"

namespace metalloid::check {
namespace {

constexpr std::string_view our_table = "tool.metalloid";
constexpr int max_nesting = 64;

/// Reads as much of TOML as it takes to step over what is not ours.
class ProjectReader {
 public:
  ProjectReader(const std::string& path, std::string_view text)
      : path_(path), text_(text) {}

  std::optional<ProjectWaivers> read() {
    std::string table;
    for (skip_space(); at_ < text_.size(); skip_space()) {
      if (take("[")) {
        const bool is_array = take("[");
        table = key() + ".";
        expect(is_array ? "]]" : "]");
        has_table_ |= table == std::string(our_table) + ".";
      } else {
        pair(table, 0);
      }
    }
    return has_table_ ? std::optional(ProjectWaivers{path_, waivers_})
                      : std::nullopt;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw ArgumentError(formatted(
        "[check] {}:{}: {}. Under [tool.metalloid], write such as waive = "
        "[\"race:shared\"].",
        path_, std::count(text_.begin(), text_.begin() + at_, '\n') + 1,
        cause));
  }

  void skip_to_any(std::string_view ends) {
    at_ = std::min(text_.find_first_of(ends, at_), text_.size());
  }

  void skip_space() {
    for (;;) {
      at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
      if (!text_.substr(at_).starts_with('#')) {
        return;
      }
      skip_to_any("\r\n");
    }
  }

  bool is_next(std::string_view word) {
    skip_space();
    return text_.substr(at_).starts_with(word);
  }

  bool take(std::string_view word) {
    const bool is_there = is_next(word);
    at_ += is_there ? word.size() : 0;
    return is_there;
  }

  void expect(std::string_view word) {
    if (!take(word)) {
      fail(formatted("'{}' is missing, so this is no TOML", word));
    }
  }

  bool is_string_next() { return is_next("\"") || is_next("'"); }

  std::string string() {
    const char quote = text_[at_];
    const std::string end(is_next(std::string(3, quote)) ? 3 : 1, quote);
    std::string content;
    for (at_ += end.size();
         !text_.substr(at_).starts_with(end) ||
         (end.size() == 3 && text_.substr(at_ + 1).starts_with(end));
         ++at_) {
      at_ += quote == '"' && text_.substr(at_).starts_with('\\') ? 1 : 0;
      if (at_ >= text_.size() || (end.size() == 1 && text_[at_] == '\n')) {
        fail("a string is not closed");
      }
      content += text_[at_];
    }
    at_ += end.size();
    return content;
  }

  std::string word() {
    if (is_string_next()) {
      return string();
    }
    const size_t start = at_;
    skip_to_any(" \t\r\n.=]#");
    return std::string(text_.substr(start, at_ - start));
  }

  std::string key() {
    std::string name = word();
    while (take(".")) {
      name += "." + word();
    }
    return name;
  }

  void pair(const std::string& table, int depth) {
    const std::string name = table + key();
    expect("=");
    const std::string ours = std::string(our_table) + ".";
    has_table_ |= name.starts_with(ours);
    if (name == ours + "waive") {
      read_waivers();
    } else if (name.starts_with(ours)) {
      fail(formatted("'{}' is no setting", name.substr(ours.size())));
    } else {
      value(name, depth);
    }
  }

  void read_waivers() {
    if (!take("[")) {
      fail("'waive' is no list");
    }
    while (!take("]")) {
      if (!is_string_next()) {
        fail("a waiver is no string");
      }
      waivers_.push_back(string());
      if (!is_next("]")) {
        expect(",");
      }
    }
  }

  void value(const std::string& name, int depth) {
    if (depth > max_nesting) {
      fail("values are nested too deeply");
    }
    if (is_string_next()) {
      string();
    } else if (is_next("[") || is_next("{")) {
      const std::string_view end = text_[at_++] == '[' ? "]" : "}";
      while (!take(end)) {
        end == "]" ? value("", depth + 1) : pair(name + ".", depth + 1);
        if (!is_next(end)) {
          expect(",");
        }
      }
    } else {
      skip_to_any(",]}#\r\n");
    }
  }

  const std::string& path_;
  std::string_view text_;
  size_t at_ = 0;
  bool has_table_ = false;
  std::vector<std::string> waivers_;
};

}  // namespace

std::optional<ProjectWaivers> find_project_waivers() {
  std::error_code ignored;
  for (std::filesystem::path folder = std::filesystem::current_path(ignored);;
       folder = folder.parent_path()) {
    const std::string path = folder / "pyproject.toml";
    const std::string text = std::filesystem::is_regular_file(path, ignored)
                                 ? as_utf8(read_file(path).value_or(""))
                                 : "";
    if (text.find("metalloid") != std::string::npos) {
      if (auto found = ProjectReader(path, text).read()) {
        return found;
      }
    }
    if (folder == folder.parent_path()) {
      return std::nullopt;
    }
  }
}

}  // namespace metalloid::check
