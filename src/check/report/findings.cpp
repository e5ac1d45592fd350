#include "check/report/findings.h"

#include <algorithm>

#include "base/format.h"
#include "base/numerals.h"
#include "base/text_encoding.h"
#include "check/report/wording.h"
#include "metalloid/error.h"

namespace metalloid::check {
namespace {

constexpr size_t most_callers_shown = 4;

std::string place_of(const SourceLine& line) {
  return formatted("{}:{}", line.file, line.line);
}

/// One side of a fault: its line of source, what happened there, and callers.
std::string excerpt(const CallChain& chain, const std::string& note,
                    SourceLines& lines) {
  std::string text;
  if (!chain.empty()) {
    std::string_view code = lines.text_of(chain[0]);
    code.remove_prefix(std::min(code.find_first_not_of(" \t"), code.size()));
    text = formatted("\n{:>6} | {}", chain[0].line, code);
  }
  if (!note.empty()) {
    text += formatted("\n       | {}{}", chain.empty() ? "" : "^ ", note);
  }
  for (size_t at = 1; at < std::min(chain.size(), most_callers_shown + 1);
       ++at) {
    text += formatted("\n       |   called from {}", place_of(chain[at]));
  }
  return text;
}

std::string repeats_of(const Finding& finding) {
  if (finding.count == 1) {
    return "";
  }
  std::string text = formatted("\n  seen {}", count_of(finding.count, "time"));
  if (!finding.ranges.empty()) {
    const ElementRange& range = finding.ranges[0];
    text += range.first == range.last
                ? ""
                : formatted(", in elements {}..{}", range.first, range.last);
  }
  return text;
}

void add_elements(const LocatedFault& located, Finding& finding) {
  const Fault& fault = located.fault;
  finding.buffer = fault.buffer;
  finding.element = element_at(fault, fault.offset);
  const bool has_runs = fault.cause == Cause::unwritten;
  for (const Fault& run : has_runs ? located.runs : std::vector{fault}) {
    finding.ranges.push_back(
        {element_at(run, run.lowest), element_at(run, run.highest)});
  }
}

}  // namespace

Finding finding_of(const LocatedFault& located, const Launch& launch,
                   SourceLines& lines) {
  const Fault& fault = located.fault;
  const Wording wording = word(located, launch);
  const SourceLine line = located.line();
  const bool has_other_side = !wording.other_note.empty();
  Finding finding = {
      .kind = wording.kind,
      .severity = wording.severity,
      .file = line.file,
      .line = line.line,
      .other_line = has_other_side ? located.other_line().line : 0};
  if (fault.buffer != nullptr) {
    add_elements(located, finding);
  }
  if (fault.cause != Cause::unwritten) {
    finding.count = fault.count;
    finding.threads = {position_in_grid(fault.thread, launch.plan)};
  }
  if ((has_other_side && fault.cause != Cause::wrap) ||
      wording.kind == FindingKind::divergent_barrier) {
    finding.threads.push_back(
        position_in_grid(fault.other_thread, launch.plan));
  }

  std::string& text = finding.message;
  text = formatted("{}: {}: {} [{}]",
                   line.line != 0 ? place_of(line) : launch.kernel,
                   name_of(finding.severity), wording.headline, finding.id());
  text += excerpt(located.here, wording.note, lines);
  if (has_other_side) {
    if (located.other_line().file != line.file && !located.there.empty()) {
      text += formatted("\n  in {}:", located.other_line().file);
    }
    text += excerpt(located.there, wording.other_note, lines);
  }
  text += formatted("{}\n  fix: {}", repeats_of(finding), wording.remedy);
  return finding;
}

Finding limit_warning(const std::string& kernel, const std::string& cause,
                      const std::string& remedy) {
  return {.kind = FindingKind::limit,
          .severity = Severity::warning,
          .message = formatted("{}: warning: a Mac would reject it: {} "
                               "[limit]\n  fix: {}",
                               kernel, cause, remedy)};
}

Finding limit_warning(const std::string& kernel, const msl::Unportable& code,
                      SourceLines& lines) {
  const SourceLine line = {as_utf8(code.file), code.line};
  Finding finding = {.kind = FindingKind::limit,
                     .severity = Severity::warning,
                     .file = line.file,
                     .line = code.line};
  finding.message = formatted(
      "{}: warning: a Mac may reject it: {} [{}]{}\n  fix: {}",
      code.line != 0 ? place_of(line) : kernel, code.cause, finding.id(),
      code.line != 0 ? excerpt({line}, "", lines) : "", code.remedy);
  return finding;
}

bool is_waived(const Finding& finding, const std::vector<std::string>& waivers,
               SourceLines& lines) {
  const std::string kind(name_of(finding.kind));
  const auto is_listed = [&](const std::string& waiver) {
    return std::ranges::find(waivers, waiver) != waivers.end();
  };
  const auto covers = [&](uint32_t line) {
    return line != 0 &&
           (is_listed(formatted("{}:{}", kind, line)) ||
            lines.text_of({finding.file, line})
                    .find("metalloid: waive " + kind) != std::string::npos);
  };
  return is_listed(kind) || is_listed(kind + ":" + finding.buffer) ||
         covers(finding.line) || covers(finding.other_line);
}

void check_waivers(const std::vector<std::string>& waivers) {
  for (const std::string& waiver : waivers) {
    std::string kinds;
    bool is_known = false;
    for (int kind = 0; kind <= static_cast<int>(FindingKind::timeout); ++kind) {
      const std::string_view name = name_of(static_cast<FindingKind>(kind));
      is_known = is_known || name == waiver.substr(0, waiver.find(':'));
      kinds += formatted("{}{}", kinds.empty() ? "" : ", ", name);
    }
    if (!is_known || waiver.ends_with(':')) {
      throw ArgumentError(
          formatted("[check] Cannot waive '{}'. Give KIND, KIND:LINE or "
                    "KIND:BUFFER, where KIND is one of {}.",
                    waiver, kinds));
    }
  }
}

}  // namespace metalloid::check
