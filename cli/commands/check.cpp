#include <filesystem>
#include <iostream>
#include <memory>

#include "cli/buffers.h"
#include "cli/exit_status.h"
#include "cli/measure_arguments.h"
#include "cli/option_values.h"
#include "cli/staged_file.h"
#include "metalloid/check_summary.h"

namespace metalloid::cli {
namespace {

struct CheckArguments {
  LaunchArguments launch;
  Option::Repeated waivers;
  Option::Single timeout;
  Option::Single max_threads;
  Option::Single sarif;
};

/// Null for the values that stand for "none".
template <class T>
Json unless_empty(const T& value) {
  return value == T() ? Json() : Json(value);
}

std::vector<Json> to_json(const std::vector<Finding>& findings) {
  std::vector<Json> all;
  for (const Finding& finding : findings) {
    std::vector<Json> ranges;
    ranges.reserve(finding.ranges.size());
    for (const ElementRange& range : finding.ranges) {
      ranges.emplace_back(std::vector{range.first, range.last});
    }
    all.push_back(
        Json::object({{"id", finding.id()},
                      {"kind", std::string(name_of(finding.kind))},
                      {"severity", std::string(name_of(finding.severity))},
                      {"file", unless_empty(finding.file)},
                      {"line", unless_empty(finding.line)},
                      {"other_line", unless_empty(finding.other_line)},
                      {"buffer", unless_empty(finding.buffer)},
                      {"element", finding.element},
                      {"ranges", ranges},
                      {"threads", finding.threads},
                      {"count", finding.count},
                      {"message", finding.message}}));
  }
  return all;
}

CheckReport run_check(const CheckArguments& arguments) {
  CheckOptions options = {.waive = arguments.waivers};
  options.timeout_seconds = parse_amount("--timeout", arguments.timeout)
                                .value_or(options.timeout_seconds);
  if (arguments.max_threads) {
    options.max_threads =
        OptionValue("--max-threads", *arguments.max_threads).count();
  }
  const Launch launch = arguments.launch.prepare();
  std::optional<StagedFile> sarif;
  if (arguments.sarif) {
    check_is_no_input(*arguments.sarif, launch);
    sarif.emplace(*arguments.sarif);
  }
  options.outputs = declared_outputs(launch);
  const Buffers buffers = load_buffers_to_check(launch.kernel, launch.bindings);
  CheckReport report =
      launch.kernel.check(launch.plan, buffers.arguments, options);
  detail::report_misfits(buffers.misfits, options, report);
  if (sarif) {
    CheckSummary summary;
    summary.add(report);
    const std::string text = to_sarif(summary, std::filesystem::current_path());
    sarif->write({std::as_bytes(std::span(text))});
    sarif->commit();
  }
  return report;
}

int check(const CheckArguments& arguments, bool as_json) {
  const CheckReport report = run_check(arguments);
  if (as_json) {
    print(Json::object({{"kernel", report.kernel},
                        {"ok", report.ok()},
                        {"findings", to_json(report.findings)},
                        {"waived", to_json(report.waived)},
                        {"notes", report.notes},
                        {"sampled", report.is_sampled},
                        {"groups_checked", report.groups_checked},
                        {"total_groups", report.total_groups}}));
  } else {
    std::cout << to_string(report) << '\n';
  }
  return report.ok() ? kDone : kFailed;
}

}  // namespace

Command check_command() {
  auto arguments = std::make_shared<CheckArguments>();
  std::vector<Option> options = arguments->launch.options();
  options.push_back({"--waive", "KIND[:LINE|:BUFFER]", "Leave out a finding",
                     &arguments->waivers});
  options.push_back({"--timeout", "SECONDS",
                     "The most that one group may take (default: 10)",
                     &arguments->timeout});
  options.push_back({"--max-threads", "N",
                     "Sample a larger launch (default: 2^24)",
                     &arguments->max_threads});
  options.push_back({"--sarif", "FILE",
                     "Also write the findings there, as SARIF",
                     &arguments->sarif});
  return {"check", "Find races, overruns and unwritten outputs; saves no array",
          "metalloid check sum.metal --groups 4 --group-size 256 --in x=x.npy "
          "--out y=y.npy:4",
          std::move(options),
          [arguments](bool as_json) { return check(*arguments, as_json); }};
}

}  // namespace metalloid::cli
