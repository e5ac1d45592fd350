#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#include "metalloid/argument.h"
#include "metalloid/error.h"

/// Values as bytes, for programs of one build on one kind of machine.
namespace metalloid::msl::wire {

/// Lets a struct be encoded. It stops compiling when a field is added.
#define METALLOID_FIELDS(Type, ...)                  \
  template <class T>                                 \
    requires std::same_as<std::remove_cv_t<T>, Type> \
  auto fields_of(T& whole) {                         \
    auto& [__VA_ARGS__] = whole;                     \
    return std::tie(__VA_ARGS__);                    \
  }

template <class T>
concept HasFields = requires(T& whole) { fields_of(whole); };

template <class T>
concept IsFlat = std::is_trivially_copyable_v<T> && !HasFields<T>;

class Writer {
 public:
  std::string take() { return std::move(bytes_); }

  template <IsFlat T>
  void write(const T& value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  template <HasFields T>
  void write(const T& whole) {
    std::apply([&](const auto&... field) { (write(field), ...); },
               fields_of(whole));
  }
  void write(const std::string& text) {
    write(text.size());
    bytes_ += text;
  }
  template <class T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) {
      write(*value);
    }
  }
  template <class T>
  void write(const std::vector<T>& items) {
    write(items.size());
    for (const T& item : items) {
      write(item);
    }
  }
  template <class Key, class Value>
  void write(const std::map<Key, Value>& items) {
    write(items.size());
    for (const auto& [key, value] : items) {
      write(key);
      write(value);
    }
  }

 private:
  std::string bytes_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  template <class T>
  T next() {
    T value = blank<T>();
    read(value);
    return value;
  }

 private:
  template <class T>
  static T blank() {
    if constexpr (std::same_as<T, Number>) {
      return 0;
    } else {
      return T{};
    }
  }

  std::string_view take(size_t size) {
    if (size > bytes_.size()) {
      throw DeviceError(
          "[compile] A message of the compiler is cut short. Run `metalloid "
          "cache clear`, and if that does not help, install Metalloid again.");
    }
    const std::string_view part = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
    return part;
  }

  template <IsFlat T>
  void read(T& value) {
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
  }
  template <HasFields T>
  void read(T& whole) {
    std::apply([&](auto&... field) { (read(field), ...); }, fields_of(whole));
  }
  void read(std::string& text) { text = take(next<size_t>()); }
  template <class T>
  void read(std::optional<T>& value) {
    value = next<bool>() ? std::optional(next<T>()) : std::nullopt;
  }
  template <class T>
  void read(std::vector<T>& items) {
    for (auto count = next<size_t>(); count > 0; --count) {
      items.push_back(next<T>());
    }
  }
  template <class Key, class Value>
  void read(std::map<Key, Value>& items) {
    for (auto count = next<size_t>(); count > 0; --count) {
      read(items[next<Key>()]);
    }
  }

  std::string_view bytes_;
};

template <class... Values>
std::string encode(const Values&... values) {
  Writer writer;
  (writer.write(values), ...);
  return writer.take();
}

template <class T>
T decode(std::string_view bytes) {
  return Reader(bytes).next<T>();
}

}  // namespace metalloid::msl::wire
