#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "metalloid/grid.h"

namespace metalloid::cli {

/// A JSON value, already as text. It spares each command the time that the
/// JSON library takes to compile.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json() = default;
  Json(const std::string& text);
  Json(const char* text) : Json(std::string(text)) {}
  Json(bool truth) : text_(truth ? "true" : "false") {}
  Json(double number);
  Json(const Size3& size) : Json(std::vector{size.x, size.y, size.z}) {}

  template <std::integral T>
  Json(T number) : text_(std::to_string(number)) {}

  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  template <class T>
  Json(const std::vector<T>& items) : text_("[") {
    for (const T& item : items) {
      text_.append(text_.size() > 1 ? ", " : "").append(Json(item).text_);
    }
    text_ += ']';
  }

  static Json object(const Members& members);

  const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

inline Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

/// One line on standard output.
void print(const Json& json);

}  // namespace metalloid::cli
