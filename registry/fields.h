#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "registry/node.h"
#include "registry/regex.h"

namespace trainer {

/// One declared option. The setters add constraints, which hold for each item of a list too.
class Field {
 public:
  using Reader = std::function<void(const Node&)>;

  Field(std::string name, std::string doc, Reader reader)
      : name_(std::move(name)), doc_(std::move(doc)), reader_(std::move(reader)) {}

  Field& required();
  /// For defaults that a member initializer cannot give, such as a component's block.
  Field& defaults_to(Json value);
  Field& at_least(double bound) { return bounded("at least", bound, std::greater_equal()); }
  Field& above(double bound) { return bounded("above", bound, std::greater()); }
  Field& at_most(double bound) { return bounded("at most", bound, std::less_equal()); }
  Field& below(double bound) { return bounded("below", bound, std::less()); }
  Field& one_of(std::vector<std::string> choices);
  Field& not_empty();

 private:
  friend class Fields;

  struct Bound {
    std::string wording;
    double value;
    std::function<bool(double, double)> holds;
  };

  Field& bounded(std::string wording, double bound, std::function<bool(double, double)> holds);
  void read(const Node& node) const;
  void check_range(const Node& node) const;

  std::string name_;
  std::string doc_;
  Reader reader_;
  bool required_ = false;
  bool not_empty_ = false;
  std::optional<Json> default_;
  std::vector<Bound> bounds_;
  std::vector<std::string> choices_;
};

/// Reads a `T` from a config value: `static void read(const Node&, T&)`. Specialize it for a new option type.
template <class T>
struct Codec;

/// The options of one block. A struct lists its members once, in `void describe(Fields& field)`.
/// It may also have `void check() const` for rules between options, and a `Place place`, which is filled in.
class Fields {
 public:
  template <class T>
  Field& operator()(std::string name, T& member, std::string doc) {
    Field& field =
        custom(std::move(name), std::move(doc), [&member](const Node& node) { Codec<T>::read(node, member); });
    return requires { Codec<T>::kHasNoDefault; } ? field.required() : field;
  }

  /// An option that `reader` reads itself. Options are read in the order of their declaration.
  Field& custom(std::string name, std::string doc, Field::Reader reader);

  /// For a block that only overrides another.
  void make_all_optional();

  /// Reads the block into the members, and reports each mistake. False if it is no block at all.
  [[nodiscard]] bool read(const Node& node) const;

 private:
  std::deque<Field> fields_;
};

template <class T>
concept Described = requires(T& options, Fields& fields) { options.describe(fields); };

/// Reads `node` into `options`, whose `fields` have been declared.
template <class T>
void read_block(const Node& node, const Fields& fields, T& options) {
  if constexpr (requires { options.place = node.place; }) options.place = node.place;
  if (!fields.read(node)) return;
  if constexpr (requires { options.check(); }) options.check();
}

template <Described T>
struct Codec<T> {
  static void read(const Node& node, T& options) {
    Fields fields;
    options.describe(fields);
    read_block(node, fields, options);
  }
};

void read_scalar(const Node& node, bool& value);
void read_scalar(const Node& node, int64_t& value);
void read_scalar(const Node& node, double& value);
void read_scalar(const Node& node, std::string& value);
void read_scalar(const Node& node, Regex& value);

template <class T>
  requires requires(const Node& node, T& value) { read_scalar(node, value); }
struct Codec<T> {
  static void read(const Node& node, T& value) { read_scalar(node, value); }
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
};

template <class T>
struct Codec<std::vector<T>> {
  static void read(const Node& node, std::vector<T>& items) {
    if (!node.expect(node.value.is_array() || node.value.is_null(), "a list")) return;
    items = std::vector<T>(node.value.size());
    for (size_t i = 0; i < items.size(); ++i) Codec<T>::read(node[i], items[i]);
  }
};

template <class T, size_t N>
struct Codec<std::array<T, N>> {
  static void read(const Node& node, std::array<T, N>& items) {
    if (!node.expect(node.value.is_array() && node.value.size() == N, "a list of " + std::to_string(N))) return;
    for (size_t i = 0; i < N; ++i) Codec<T>::read(node[i], items.at(i));
  }
};

template <class First, class Second>
struct Codec<std::pair<First, Second>> {
  static void read(const Node& node, std::pair<First, Second>& items) {
    if (!node.expect(node.value.is_array() && node.value.size() == 2, "a list of 2")) return;
    Codec<First>::read(node[0], items.first);
    Codec<Second>::read(node[1], items.second);
  }
};

template <class T>
struct Codec<std::map<std::string, T>> {
  static void read(const Node& node, std::map<std::string, T>& items) {
    if (!node.expect(node.value.is_object(), "an object")) return;
    for (const auto& [key, value] : node.value.items()) Codec<T>::read(node[key], items[key]);
  }
};

}  // namespace trainer
