#pragma once

#include <any>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "registry/fields.h"

namespace trainer {

/// A family of interchangeable components, such as tokenizers.
struct Kind {
  std::string_view name;
  std::string_view default_type = {};  ///< Used where a block has no `type`.
};

/// The options of a component that has none.
struct NoOptions {
  void describe(Fields& /*field*/) {}
};

/// What is built from a config block. The base class of each kind derives from this, and declares
/// `static constexpr Kind kKind` and, for the values known only at run time, `using Factory = FactoryOf<Base, ...>`.
class Component {
 public:
  /// A kind may replace these two, to give all of its types some options.
  using CommonOptions = NoOptions;
  void adopt(const CommonOptions& /*options*/) {}

  virtual ~Component() = default;

  /// The block that this was built from. It is set after the constructor, which can use its options' `place`.
  [[nodiscard]] const Place& place() const { return place_; }

 private:
  template <class Base>
  friend class Spec;
  Place place_;
};

template <class Base, class... Arguments>
using FactoryOf = std::function<std::shared_ptr<Base>(Arguments...)>;

/// The component types that configs can name.
class Registry {
 public:
  /// `Type` has a described `Options`, and a constructor that takes them, alone or with the kind's run-time values.
  template <class Base, class Type>
  void add(std::string name, std::string doc) {
    add(Base::kKind, std::move(name), {std::move(doc), &read_factory<Base, Type>});
  }

  /// Checks a component's block. Returns the kind's `Factory`, or nothing if the type is not known.
  [[nodiscard]] std::any read(const Kind& kind, const Node& node) const;

 private:
  struct Entry {
    std::string doc;
    std::any (*read)(const Node&, Fields&);
  };

  template <class Base, class Type>
  static std::any read_factory(const Node& node, Fields& fields) {
    using Options = Type::Options;
    auto options = std::make_shared<Options>();
    auto common = std::make_shared<typename Base::CommonOptions>();
    options->describe(fields);
    common->describe(fields);
    read_block(node, fields, *options);
    return typename Base::Factory([options, common]<class... Arguments>(Arguments&&... arguments) {
      std::shared_ptr<Base> component;
      if constexpr (std::is_constructible_v<Type, const Options&, Arguments...>) {
        component = std::make_shared<Type>(std::as_const(*options), std::forward<Arguments>(arguments)...);
      } else {
        component = std::make_shared<Type>(std::as_const(*options));
      }
      component->adopt(*common);
      return component;
    });
  }

  void add(const Kind& kind, std::string name, const Entry& entry);

  std::map<std::string, std::map<std::string, Entry>, std::less<>> kinds_;
};

/// A component's block: checked, but not yet built.
template <class Base>
class Spec {
 public:
  [[nodiscard]] const Place& place() const { return place_; }

  /// An `Error` from the constructor that names no file is pointed at this block.
  template <class... Arguments>
  [[nodiscard]] std::shared_ptr<Base> build(Arguments&&... arguments) const {
    std::shared_ptr<Base> component = place_.blame([&] { return factory_(std::forward<Arguments>(arguments)...); });
    component->place_ = place_;
    return component;
  }

 private:
  friend struct Codec<Spec>;
  Place place_;
  Base::Factory factory_;
};

template <class Base>
struct Codec<Spec<Base>> {
  static constexpr bool kHasNoDefault = true;

  static void read(const Node& node, Spec<Base>& spec) {
    spec.place_ = node.place;
    const std::any factory = node.registry.read(Base::kKind, node);
    if (factory.has_value()) spec.factory_ = std::any_cast<typename Base::Factory>(factory);
  }
};

/// Reads a whole config as a `T`. Its mistakes wait in `Config::take_findings`.
template <class T>
[[nodiscard]] T read_config(const Config& config, const Registry& registry) {
  T options;
  Codec<T>::read({config.value(), config.root(), registry}, options);
  return options;
}

}  // namespace trainer
