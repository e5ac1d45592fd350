#include "check/report/findings.h"

#include <algorithm>

#include "base/format.h"
#include "base/numerals.h"
#include "base/text_encoding.h"
#include "check/report/names.h"
#include "check/report/wording.h"

namespace metalloid::check {
namespace {

constexpr size_t most_callers_shown = 4;
constexpr size_t max_line_size = 240;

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
    text = formatted("\n{:>6} | {}", chain[0].line,
                     shortened(code, max_line_size));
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
      .other_line = has_other_side ? located.other_line().line : 0,
      .other_file = has_other_side ? located.other_line().file : "",
      .code = lines.text_of(line)};
  if (fault.buffer != nullptr) {
    add_elements(located, finding);
  }
  if (fault.cause != Cause::unwritten) {
    finding.count = fault.count;
    finding.threads = {position_in_grid(fault.thread, launch.plan)};
  }
  if (wording.kind == FindingKind::race ||
      wording.kind == FindingKind::divergent_barrier) {
    finding.threads.push_back(
        position_in_grid(fault.other_thread, launch.plan));
  }

  std::string& text = finding.message;
  text = formatted("{}: {}: {} [{}]",
                   line.line != 0 ? place_of(line) : shortened(launch.kernel),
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
                               shortened(kernel), cause, remedy)};
}

Finding limit_warning(const std::string& kernel, const msl::Unportable& code,
                      SourceLines& lines) {
  const SourceLine line = {as_utf8(code.file), code.line};
  Finding finding = {.kind = FindingKind::limit,
                     .severity = Severity::warning,
                     .file = line.file,
                     .line = code.line,
                     .code = lines.text_of(line)};
  finding.message =
      formatted("{}: warning: a Mac may reject it: {} [{}]{}\n  fix: {}",
                code.line != 0 ? place_of(line) : shortened(kernel), code.cause,
                finding.id(), code.line != 0 ? excerpt({line}, "", lines) : "",
                code.remedy);
  return finding;
}

std::vector<Finding> overlap_warnings(const Launch& launch) {
  std::vector<Finding> warnings;
  for (const Buffer& a : launch.buffers) {
    for (const Buffer& b : launch.buffers) {
      if (!a.is_writable || &a == &b || (b.is_writable && &b < &a) ||
          a.is_threadgroup || b.is_threadgroup ||
          std::max(a.start, b.start) >=
              std::min(a.start + a.size_bytes, b.start + b.size_bytes)) {
        continue;
      }
      Finding finding = {.kind = FindingKind::limit,
                         .severity = Severity::warning,
                         .buffer = a.name};
      finding.message = formatted(
          "{}: warning: the buffers '{}' and '{}' overlap, which Metal forbids "
          "[{}]\n  fix: give each its own array, or the kernel one parameter "
          "for both",
          shortened(launch.kernel), a.name, b.name, finding.id());
      warnings.push_back(std::move(finding));
    }
  }
  return warnings;
}

}  // namespace metalloid::check
