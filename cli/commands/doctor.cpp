#include "metalloid/doctor.h"

#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "cli/command.h"
#include "cli/exit_status.h"
#include "cli/json.h"
#include "metalloid/cache.h"
#include "metalloid/version.h"

namespace metalloid::cli {
namespace {

using Findings = decltype(Diagnosis::findings);

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

/// The report is for pasting in public, and a home folder names its user.
std::string without_home(std::string text) {
  const std::string home = variable("HOME") + "/";
  for (size_t at = text.find(home); home.size() > 2 && at != std::string::npos;
       at = text.find(home, at + 2)) {
    text.replace(at, home.size(), "~/");
  }
  return text;
}

Findings describe_installation() {
  utsname system{};
  uname(&system);
  const CacheInfo cache = cache_info();
  Findings findings = {{"version", std::string(version())},
                       {"system", std::string(system.sysname) + " " +
                                      system.release + " " + system.machine},
                       {"cache", cache.problem.empty()
                                     ? cache.folder + ", entries: " +
                                           std::to_string(cache.kernels.entries)
                                     : "stores nothing: " + cache.problem}};
  for (const char* name :
       {"METALLOID_DEVICE", "METALLOID_PROFILE", "METALLOID_CHECK",
        "METALLOID_CACHE_DIR", "METALLOID_CACHE", "METALLOID_THREADS",
        "METALLOID_CPU_PASS", "METALLOID_PROCESSOR", "METALLOID_LOG",
        "CUDA_VISIBLE_DEVICES"}) {
    if (!variable(name).empty()) {
      findings.emplace_back(name, variable(name));
    }
  }
  return findings;
}

Json to_json(const Findings& findings) {
  Json::Members members;
  for (const auto& [label, text] : findings) {
    members.emplace_back(label, without_home(text));
  }
  return Json::object(members);
}

void print_json(const std::vector<Diagnosis>& diagnoses) {
  std::vector<Json> devices;
  devices.reserve(diagnoses.size());
  for (const Diagnosis& diagnosis : diagnoses) {
    devices.push_back(Json::object(
        {{"name", diagnosis.name},
         {"status", std::string(name_of(diagnosis.status))},
         {"findings", to_json(diagnosis.findings)},
         {"problem", text_or_null(without_home(diagnosis.problem))}}));
  }
  print(Json::object(
      {{"metalloid", to_json(describe_installation())}, {"devices", devices}}));
}

void print_findings(const Findings& findings) {
  for (auto [label, text] : findings) {
    label.resize(std::max<size_t>(label.size() + 1, 11), ' ');
    std::cout << "  " << label << without_home(text) << '\n';
  }
}

void print_text(const std::vector<Diagnosis>& diagnoses) {
  std::cout << "metalloid\n";
  print_findings(describe_installation());
  for (const Diagnosis& diagnosis : diagnoses) {
    std::cout << diagnosis.name << ": " << name_of(diagnosis.status) << '\n';
    print_findings(diagnosis.findings);
    if (!diagnosis.problem.empty()) {
      print_findings({{"problem", diagnosis.problem}});
    }
  }
}

int doctor(bool as_json) {
  const std::vector<Diagnosis> diagnoses = diagnose();
  (as_json ? print_json : print_text)(diagnoses);
  return std::ranges::count(diagnoses, Diagnosis::Status::fails,
                            &Diagnosis::status) == 0
             ? kDone
             : kFailed;
}

}  // namespace

Command doctor_command() {
  return {"doctor",
          "Examine and test each back end, for a bug report",
          "metalloid doctor",
          {},
          doctor};
}

}  // namespace metalloid::cli
