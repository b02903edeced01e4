#pragma once

#include <deque>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "registry/codecs.h"
#include "trainer/base/api.h"

namespace trainer {

/// One declared option. The setters add constraints, which hold for each item of a list too.
class TRAINER_API Field {
 public:
  using Reader = std::function<void(const Node&)>;
  using Schema = Json (*)();

  Field(std::string name, std::string doc, Reader reader, Schema schema)
      : name_(std::move(name)), doc_(std::move(doc)), reader_(std::move(reader)), schema_(schema) {}

  Field& required();
  /// For defaults that a member initializer cannot give, such as a component's block.
  Field& defaults_to(Json value);
  Field& at_least(double bound) { return bounded({"at least", "minimum", bound, std::greater_equal()}); }
  Field& above(double bound) { return bounded({"above", "exclusiveMinimum", bound, std::greater()}); }
  Field& at_most(double bound) { return bounded({"at most", "maximum", bound, std::less_equal()}); }
  Field& below(double bound) { return bounded({"below", "exclusiveMaximum", bound, std::less()}); }
  Field& one_of(std::vector<std::string> choices);
  /// Values that AllenNLP accepts in addition to those of `one_of`. They are reported as `unsupported`.
  Field& unsupported(std::vector<std::string> choices);
  /// An earlier name of `unsupported`.
  Field& lacking(std::vector<std::string> choices) { return unsupported(std::move(choices)); }
  Field& not_empty();
  /// The type and the default that `describe` shows for an option whose reader knows them only at run time.
  Field& described_as(std::string type, Json initial);
  /// For a number that becomes a 32-bit integer, or a float32 in a tensor operation. A larger one is `out-of-range`.
  Field& fits_int32() { return fits("a 32-bit integer", std::numeric_limits<int32_t>::max()); }
  Field& fits_float32() { return fits("a 32-bit float", std::numeric_limits<float>::max()); }

 private:
  friend class Fields;

  struct Bound {
    std::string phrase;
    std::string keyword;
    double value;
    std::function<bool(double, double)> holds;
  };

  Field& bounded(Bound bound);
  Field& fits(const char* type, double largest);
  void read(const Node& node) const;
  void check_range(const Node& node) const;
  void check_fit(const Node& node) const;
  [[nodiscard]] Json schema() const;

  std::string name_;
  std::string doc_;
  Reader reader_;
  Schema schema_;
  bool required_ = false;
  bool not_empty_ = false;
  bool supported_ = true;  ///< False for an ignored or unsupported key.
  std::string type_;
  Json initial_;
  std::optional<Json> default_;
  std::vector<Bound> bounds_;
  const char* receiving_type_ = "";
  double largest_ = std::numeric_limits<double>::infinity();
  std::vector<std::string> choices_;
  std::vector<std::string> unsupported_;
};

/// The options of one block. A struct lists its members once, in `void describe(Fields& field)`.
/// It may also have `void check() const` for rules between options, and a `Place place`, which is filled in.
class TRAINER_API Fields {
 public:
  template <class T>
  Field& operator()(std::string name, T& member, std::string doc) {
    Field& field = custom(std::move(name), std::move(doc), &Codec<T>::schema,
                          [&member](const Node& node) { Codec<T>::read(node, member); });
    if constexpr (kIsPlain<T>) field.initial_ = member;
    return requires { Codec<T>::kHasNoDefault; } ? field.required() : field;
  }

  /// An option that `reader` reads itself. Options are read in the order of their declaration.
  Field& custom(std::string name, std::string doc, Field::Schema schema, Field::Reader reader);

  /// A key of older or foreign configs that has no effect. It gets an `ignored-key` note with the `reason`.
  void ignored(const std::string& name, const std::string& reason, const std::string& help = {});
  /// An AllenNLP option that is not supported. A value that is neither empty nor `harmless` is an `unsupported` error.
  void unsupported(const std::string& name, const Json& harmless = nullptr);
  /// An earlier name of `unsupported`.
  void lacks(const std::string& name, const Json& harmless = nullptr) { unsupported(name, harmless); }

  /// Lets the block have keys that are not declared. One that looks misspelt gets a warning.
  void allow_other_keys() { allows_other_keys_ = true; }
  /// For a block that only overrides another.
  void make_all_optional();

  /// Reads the block into the members, and reports each mistake. False if it is not an object.
  [[nodiscard]] bool read(const Node& node) const;

  /// The block as JSON Schema. An ignored or unsupported key is `deprecated` there.
  [[nodiscard]] Json schema() const;

 private:
  template <class T>
  static constexpr bool kIsPlain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string> || requires(T list) {
    requires std::is_arithmetic_v<std::decay_t<decltype(list.front())>>;
  } || std::is_same_v<T, std::vector<std::string>>;

  std::deque<Field> fields_;
  bool allows_other_keys_ = false;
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

  static Json schema() {
    T options;
    Fields fields;
    options.describe(fields);
    return fields.schema();
  }
};

}  // namespace trainer
