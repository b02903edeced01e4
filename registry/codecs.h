#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "registry/node.h"
#include "registry/regex.h"
#include "registry/schema.h"
#include "trainer/base/api.h"

namespace trainer {

/// An option's type: `static void read(const Node&, T&)`, and `static Json schema()`. Specialize it for a new one.
template <class T>
struct TRAINER_API Codec;

void read_scalar(const Node& node, bool& value);
void read_scalar(const Node& node, int64_t& value);
void read_scalar(const Node& node, double& value);
void read_scalar(const Node& node, std::string& value);
void read_scalar(const Node& node, Regex& value);

template <class T>
  requires requires(const Node& node, T& value) { read_scalar(node, value); }
struct Codec<T> {
  static void read(const Node& node, T& value) { read_scalar(node, value); }

  static Json schema() {
    if constexpr (std::is_same_v<T, bool>) return schema::boolean();
    if constexpr (std::is_same_v<T, int64_t>) return schema::plain("integer");
    if constexpr (std::is_same_v<T, double>) return schema::plain("number");
    return std::is_same_v<T, Regex> ? schema::plain("string", "regex") : schema::plain("string");
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static void read(const Node& node, std::optional<T>& value) {
    if (node.value.is_null()) {
      value.reset();
    } else {
      value = T();
      Codec<T>::read(node, *value);
    }
  }

  static Json schema() { return schema::nullable(Codec<T>::schema()); }
};

template <class T>
struct Codec<std::vector<T>> {
  static void read(const Node& node, std::vector<T>& items) {
    if (!node.expect(node.value.is_array() || node.value.is_null(), "a list")) return;
    items = std::vector<T>(node.value.size());
    for (size_t i = 0; i < items.size(); ++i) Codec<T>::read(node[i], items[i]);
  }

  static Json schema() { return schema::nullable(schema::list(Codec<T>::schema())); }
};

template <class T, size_t N>
struct Codec<std::array<T, N>> {
  static void read(const Node& node, std::array<T, N>& items) {
    if (!node.expect(node.value.is_array() && node.value.size() == N, "a list of " + std::to_string(N))) return;
    for (size_t i = 0; i < N; ++i) Codec<T>::read(node[i], items.at(i));
  }

  static Json schema() { return schema::tuple(std::vector<Json>(N, Codec<T>::schema())); }
};

template <class First, class Second>
struct Codec<std::pair<First, Second>> {
  static void read(const Node& node, std::pair<First, Second>& items) {
    if (!node.expect(node.value.is_array() && node.value.size() == 2, "a list of 2")) return;
    Codec<First>::read(node[0], items.first);
    Codec<Second>::read(node[1], items.second);
  }

  static Json schema() { return schema::tuple({Codec<First>::schema(), Codec<Second>::schema()}); }
};

template <class T>
struct Codec<std::map<std::string, T>> {
  static void read(const Node& node, std::map<std::string, T>& items) {
    if (node.value.is_null() || !node.expect(node.value.is_object(), "an object")) return;
    for (const auto& [key, value] : node.value.items()) Codec<T>::read(node[key], items[key]);
  }

  static Json schema() { return schema::nullable(schema::map(Codec<T>::schema())); }
};

/// A list, or a single value that is used for every index.
template <class T>
struct TRAINER_API OneOrList {
  std::vector<T> items;
  bool is_list = false;

  [[nodiscard]] const T& at(size_t index) const { return items.at(is_list ? index : 0); }
};

template <class T>
struct Codec<OneOrList<T>> {
  static void read(const Node& node, OneOrList<T>& value) {
    value = {std::vector<T>(1), node.value.is_array()};
    value.is_list ? Codec<std::vector<T>>::read(node, value.items) : Codec<T>::read(node, value.items.front());
  }

  static Json schema() { return schema::either(Codec<T>::schema(), schema::list(Codec<T>::schema())); }
};

}  // namespace trainer
