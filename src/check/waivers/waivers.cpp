#include "check/waivers/waivers.h"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "check/waivers/project_file.h"
#include "metalloid/error.h"

namespace metalloid::check {
namespace {

constexpr std::string_view comment_start = "metalloid: waive ";

/// KIND[:PLACE][@PATTERN]
struct Waiver {
  explicit Waiver(std::string_view text) {
    const size_t at = std::min(text.find('@'), text.size());
    const size_t colon = std::min(text.find(':'), at);
    kind = text.substr(0, colon);
    place = colon < at ? text.substr(colon + 1, at - colon - 1) : "";
    pattern = at < text.size() ? text.substr(at + 1) : "";
    is_whole = (colon == at || !place.empty()) &&
               (at == text.size() || !pattern.empty());
  }

  /// A file may be named by the end of its path, and a kernel of `metal_kernel`
  /// by the name that it was given.
  bool is_for(const Finding& finding, const CheckReport& report) const {
    const auto matches = [](const std::string& wanted,
                            const std::string& name) {
      return fnmatch(wanted.c_str(), name.c_str(), 0) == 0;
    };
    const std::string& file = finding.line != 0 ? finding.file : report.file;
    return pattern.empty() || matches(pattern, report.kernel) ||
           matches("custom_kernel_" + pattern, report.kernel) ||
           matches(pattern, file) || matches("*/" + pattern, file);
  }

  bool covers(const Finding& finding, const CheckReport& report) const {
    const auto is_line = [&](uint32_t line) {
      return line != 0 && place == std::to_string(line);
    };
    return kind == name_of(finding.kind) && is_for(finding, report) &&
           (place.empty() || place == finding.buffer || is_line(finding.line) ||
            is_line(finding.other_line));
  }

  std::string kind;
  std::string place;
  std::string pattern;
  bool is_whole;
};

/// Those of "// metalloid: waive race, unwritten:y".
void add_comment(std::string_view line, std::vector<std::string>& waivers) {
  for (size_t at = line.find(comment_start); at != std::string_view::npos;
       at = line.find(comment_start, at)) {
    at += comment_start.size();
    for (bool has_more = true; has_more;) {
      at = std::min(line.find_first_not_of(' ', at), line.size());
      const size_t end =
          std::min(line.find_first_of(" \t,.;*(", at), line.size());
      std::string_view waiver = line.substr(at, end - at);
      waivers.emplace_back(waiver.substr(0, waiver.find_last_not_of(':') + 1));
      has_more = line.substr(end).starts_with(',');
      at = end + (has_more ? 1 : 0);
    }
  }
}

/// A finding with no line is waived from any line of its kernel.
std::vector<std::string> comments_on(const Finding& finding,
                                     const CheckReport& report,
                                     SourceLines& lines) {
  std::vector<std::string> waivers;
  if (finding.line == 0) {
    for (const std::string& text :
         lines.declaration_at({report.file, report.line})) {
      add_comment(text, waivers);
    }
    return waivers;
  }
  add_comment(finding.code, waivers);
  if (finding.other_line != 0) {
    add_comment(lines.text_of({finding.other_file, finding.other_line}),
                waivers);
  }
  return waivers;
}

}  // namespace

void check_waivers(const std::vector<std::string>& waivers,
                   const std::string& source) {
  for (const std::string& text : waivers) {
    const Waiver waiver(text);
    std::string kinds;
    bool is_known = false;
    for (int kind = 0; kind <= static_cast<int>(FindingKind::assertion);
         ++kind) {
      const std::string_view name = name_of(static_cast<FindingKind>(kind));
      is_known = is_known || name == waiver.kind;
      kinds += formatted("{}{}", kinds.empty() ? "" : ", ", name);
    }
    if (!is_known || !waiver.is_whole) {
      throw ArgumentError(formatted(
          "[check] Cannot waive '{}'{}. Give KIND, KIND:LINE or KIND:BUFFER, "
          "and after it @KERNEL or @FILE if need be. KIND is one of {}.",
          text, source.empty() ? "" : formatted(", which is in {}", source),
          kinds));
    }
  }
}

void apply_waivers(std::vector<std::string> waivers, SourceLines& lines,
                   CheckReport& report) {
  if (const std::optional<ProjectWaivers> project = find_project_waivers()) {
    check_waivers(project->waivers, project->path);
    waivers.insert(waivers.end(), project->waivers.begin(),
                   project->waivers.end());
  }
  for (Finding& finding : std::exchange(report.findings, {})) {
    const auto covers = [&](const std::string& text) {
      return Waiver(text).covers(finding, report);
    };
    const bool is_waived =
        std::ranges::any_of(waivers, covers) ||
        std::ranges::any_of(comments_on(finding, report, lines), covers);
    (is_waived ? report.waived : report.findings).push_back(std::move(finding));
  }
}

}  // namespace metalloid::check
