#include "cli/json.h"

#include <iostream>
#include <nlohmann/json.hpp>

namespace metalloid::cli {

// File names and quoted source need not be valid UTF-8.
Json::Json(const std::string& text)
    : text_(nlohmann::json(text).dump(
          -1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

Json::Json(double number) : text_(nlohmann::json(number).dump()) {}

Json Json::object(const Members& members) {
  Json result;
  result.text_ = '{';
  for (const auto& [name, value] : members) {
    result.text_.append(result.text_.size() > 1 ? ", " : "")
        .append(Json(name).text_ + ": " + value.text_);
  }
  result.text_ += '}';
  return result;
}

void print(const Json& json) { std::cout << json.text() << '\n'; }

}  // namespace metalloid::cli
