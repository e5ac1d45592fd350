#include "compiler/suggestions.h"

#include <algorithm>
#include <numeric>

#include "base/format.h"

namespace metalloid::msl {
namespace {

constexpr size_t max_suggestions = 8;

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

}  // namespace

std::string suggest_kernels(std::string_view wanted,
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

}  // namespace metalloid::msl
