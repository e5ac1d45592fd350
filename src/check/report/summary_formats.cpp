#include <cctype>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "base/format.h"
#include "metalloid/check_summary.h"
#include "metalloid/error.h"
#include "metalloid/version.h"

namespace metalloid {
namespace {

using nlohmann::json;

std::string text_of(const json& value) {
  return value.dump(2, ' ', false, json::error_handler_t::replace) + "\n";
}

std::string uri_of(const std::string& file, const std::string& root) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  fs::path path = file;
  if (fs::exists(path, ignored)) {
    const fs::path inner = fs::relative(path, root, ignored);
    path = inner.empty() || *inner.begin() == ".." ? fs::absolute(path, ignored)
                                                   : inner;
  }
  std::string uri = path.is_absolute() ? "file://" : "";
  for (const unsigned char each : path.lexically_normal().generic_string()) {
    const bool is_plain =
        each < 0x80 && (std::isalnum(each) != 0 ||
                        std::string_view("/-._~").find(
                            static_cast<char>(each)) != std::string_view::npos);
    uri += is_plain ? std::string(1, static_cast<char>(each))
                    : formatted("%{:02X}", each);
  }
  return uri;
}

json location_of(const std::string& file, uint32_t line,
                 const std::string& root) {
  return {{"physicalLocation",
           {{"artifactLocation", {{"uri", uri_of(file, root)}}},
            {"region", {{"startLine", line}}}}}};
}

json result_of(const CheckSummary::Entry& entry, const std::string& root) {
  const Finding& finding = entry.finding;
  json result = {{"ruleId", name_of(finding.kind)},
                 {"level", name_of(finding.severity)},
                 {"message", {{"text", finding.message}}},
                 {"locations", json::array()},
                 {"properties",
                  {{"waiver", finding.id()},
                   {"kernels", entry.kernels},
                   {"launches", entry.launches}}}};
  if (entry.shown_line != 0) {
    result["locations"].push_back(
        location_of(entry.shown_file, entry.shown_line, root));
  }
  if (finding.other_line != 0 && entry.shown_file == finding.file) {
    result["relatedLocations"].push_back(
        location_of(finding.other_file, finding.other_line, root));
  }
  return result;
}

}  // namespace

std::string to_sarif(const CheckSummary& summary, const std::string& root) {
  json results = json::array();
  json rules = json::array();
  std::set<FindingKind> kinds;
  for (const CheckSummary::Entry& entry : summary.entries) {
    results.push_back(result_of(entry, root));
    if (kinds.insert(entry.finding.kind).second) {
      rules.push_back({{"id", name_of(entry.finding.kind)}});
    }
  }
  json notes = json::array();
  for (const auto& [kernel, count] : summary.partial_launches) {
    notes.push_back(
        {{"level", "warning"},
         {"message",
          {{"text", formatted("Of the launches of '{}', {} were sampled or cut "
                              "short, and so were checked only in part.",
                              kernel, count)}}}});
  }
  const json run = {
      {"tool",
       {{"driver",
         {{"name", "Metalloid"}, {"version", version()}, {"rules", rules}}}}},
      {"invocations", json::array({{{"executionSuccessful", true},
                                    {"toolExecutionNotifications", notes}}})},
      {"results", results}};
  return text_of({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                  {"version", "2.1.0"},
                  {"runs", json::array({run})}});
}

std::string to_json(const CheckSummary& summary) {
  json entries = json::array();
  for (const CheckSummary::Entry& entry : summary.entries) {
    const Finding& finding = entry.finding;
    entries.push_back({{"kind", finding.kind},
                       {"severity", finding.severity},
                       {"file", finding.file},
                       {"line", finding.line},
                       {"other_file", finding.other_file},
                       {"other_line", finding.other_line},
                       {"code", finding.code},
                       {"buffer", finding.buffer},
                       {"message", finding.message},
                       {"shown_file", entry.shown_file},
                       {"shown_line", entry.shown_line},
                       {"kernels", entry.kernels},
                       {"launches", entry.launches}});
  }
  return text_of({{"entries", entries},
                  {"launches", summary.launches},
                  {"partial_launches", summary.partial_launches},
                  {"waived", summary.waived}});
}

CheckSummary check_summary_from_json(std::string_view text) {
  try {
    const json whole = json::parse(text);
    CheckSummary summary;
    for (const json& each : whole.at("entries")) {
      CheckSummary::Entry& entry = summary.entries.emplace_back();
      Finding& finding = entry.finding;
      each.at("kind").get_to(finding.kind);
      each.at("severity").get_to(finding.severity);
      each.at("file").get_to(finding.file);
      each.at("line").get_to(finding.line);
      each.at("other_file").get_to(finding.other_file);
      each.at("other_line").get_to(finding.other_line);
      each.at("code").get_to(finding.code);
      each.at("buffer").get_to(finding.buffer);
      each.at("message").get_to(finding.message);
      each.at("shown_file").get_to(entry.shown_file);
      each.at("shown_line").get_to(entry.shown_line);
      each.at("kernels").get_to(entry.kernels);
      each.at("launches").get_to(entry.launches);
      std::ignore = each.at("kernels").at(0);
    }
    whole.at("launches").get_to(summary.launches);
    whole.at("partial_launches").get_to(summary.partial_launches);
    whole.at("waived").get_to(summary.waived);
    return summary;
  } catch (const json::exception& error) {
    throw ArgumentError(formatted(
        "[check] That is no summary: {}. Give what to_json() has made.",
        error.what()));
  }
}

}  // namespace metalloid
