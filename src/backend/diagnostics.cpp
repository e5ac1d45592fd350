#include "backend/diagnostics.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/format.h"
#include "base/numerals.h"

namespace metalloid::backend {
namespace {

constexpr size_t max_errors = 5;
constexpr size_t npos = std::string_view::npos;

struct Remark {
  /// "file:line".
  std::string place;
  std::string_view text;
};

struct Fault {
  std::string place;
  std::string message;
};

bool is_users(std::string_view place) {
  return !place.empty() && !place.starts_with("<metal");
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text;
}

/// "file:12:3: text" or "file(12): text".
std::optional<Remark> parse_remark(std::string_view line) {
  if (line.starts_with(' ')) {
    return std::nullopt;
  }
  for (size_t open = line.find_first_of(":("); open != npos;
       open = line.find_first_of(":(", open + 1)) {
    const size_t close = line.find_first_not_of("0123456789", open + 1);
    const size_t end = line.find(": ", open);
    if (close != npos && close > open + 1 && end != npos && end >= close &&
        line.substr(close, end - close).find_first_not_of("):0123456789") ==
            npos) {
      return Remark{formatted("{}:{}", line.substr(0, open),
                              line.substr(open + 1, close - open - 1)),
                    trimmed(line.substr(end + 2))};
    }
  }
  return std::nullopt;
}

/// NVRTC's "... instantiation of "f" at line 12 of file".
std::optional<std::string> parse_instantiation(std::string_view line) {
  constexpr std::string_view lead = " at line ";
  const size_t start = line.rfind(lead);
  const size_t end = line.find(" of ", start);
  if (start == npos || end == npos) {
    return std::nullopt;
  }
  const auto number = parse_unsigned(
      line.substr(start + lead.size(), end - start - lead.size()));
  return number
             ? std::optional(formatted("{}:{}", line.substr(end + 4), *number))
             : std::nullopt;
}

std::optional<std::string_view> error_message(std::string_view text) {
  const size_t colon = text.find(": ");
  if (colon == npos || !(text.starts_with("error") ||
                         text.substr(0, colon).ends_with(" error") ||
                         text.starts_with("sorry"))) {
    return std::nullopt;
  }
  return text.substr(colon + 2);
}

std::string without_noise(std::string_view message) {
  constexpr std::array<std::string_view, 8> noise = {
      "{anonymous}::", "(anonymous namespace)::",
      "<unnamed>::",   "::__msl::",
      "__msl::",       "__ml::",
      "__rt::",        " [-fpermissive]"};
  std::string text(message);
  for (const std::string_view word : noise) {
    for (size_t at = text.find(word); at != npos; at = text.find(word, at)) {
      text.erase(at, word.size());
    }
  }
  return text;
}

/// An error inside the library is moved to the user's line that led there. g++
/// gives that line before the error; the others give it afterwards.
class FaultFinder {
 public:
  void read(std::string_view line) {
    const std::optional<Remark> remark = parse_remark(line);
    if (!remark) {
      if (const auto place = parse_instantiation(line)) {
        blame_last_on(*place);
      } else if (line.find(": In ") != npos) {
        leading_place_.clear();
      }
    } else if (const auto message = error_message(remark->text)) {
      const bool keeps_place =
          is_users(remark->place) || leading_place_.empty();
      faults_.push_back({keeps_place ? remark->place : leading_place_,
                         without_noise(*message)});
    } else if (!remark->text.starts_with("required ")) {
      blame_last_on(remark->place);
    } else if (leading_place_.empty() && is_users(remark->place)) {
      leading_place_ = remark->place;
    }
  }

  const std::vector<Fault>& faults() const { return faults_; }

 private:
  void blame_last_on(const std::string& place) {
    if (!faults_.empty() && !is_users(faults_.back().place) &&
        is_users(place)) {
      faults_.back().place = place;
    }
  }

  std::vector<Fault> faults_;
  std::string leading_place_;
};

}  // namespace

std::optional<std::string> explain_compile_errors(std::string_view kernel,
                                                  std::string_view log) {
  FaultFinder finder;
  while (!log.empty()) {
    const size_t end = std::min(log.find('\n'), log.size());
    finder.read(log.substr(0, end));
    log.remove_prefix(std::min(end + 1, log.size()));
  }
  const std::vector<Fault>& faults = finder.faults();
  if (faults.empty()) {
    return std::nullopt;
  }
  // Once the user's code is broken, errors in ours only follow from that.
  const bool blames_user = is_users(faults.front().place);
  std::string text = "[compile] ";
  size_t shown = 0;
  for (const Fault& fault : faults) {
    const std::string line = formatted("{}: {}\n", fault.place, fault.message);
    if (shown < max_errors && (!blames_user || is_users(fault.place)) &&
        text.find(line) == npos) {
      text += line;
      ++shown;
    }
  }
  return text + formatted("Correct the source of kernel '{}'.", kernel);
}

}  // namespace metalloid::backend
