#pragma once

#include <any>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "registry/fields.h"
#include "trainer/base/api.h"

namespace trainer {

/// A family of interchangeable components, such as tokenizers.
struct TRAINER_API Kind {
  std::string_view name;
  std::string_view default_type = {};  ///< Used where a block has no `type`.
};

/// The options of a component that has none.
struct TRAINER_API NoOptions {
  void describe(Fields& /*field*/) {}
};

/// An object that is built from a config block. The base class of each kind derives from this, and declares
/// `static constexpr Kind kKind` and, for the values known only at run time, `using Factory = FactoryOf<Base, ...>`.
class TRAINER_API Component {
 public:
  /// A kind may redefine this, to declare options that all of its types share. They are passed to the component's
  /// `adopt(options, run-time values...)` after its constructor.
  using CommonOptions = NoOptions;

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

/// The Python packages that the user has included, and what the plugin `python` can do with them.
struct PythonSupport {
  struct Package {
    std::string name;
    bool with_submodules = true;  ///< As AllenNLP imports one from the command line, but not from `.allennlp_plugins`.
  };

  std::vector<Package> packages;
  /// Why a package cannot be imported, if that can be determined without importing it.
  std::function<std::optional<std::string>(const std::string& package)> find_obstacle;
  /// Replaces the readers, vocabularies and models with AllenNLP's and the packages' own.
  std::function<void(const Json& config, Registry&)> use_allennlp;
  /// Adds the Python types that the registry does not have, for `describe`. `type` may be the dotted name of a class.
  std::function<void(const std::string& type, Registry&)> add_descriptions;
  /// "Python 3.12.1 (`/usr/bin/python3`)", once the interpreter is running.
  std::function<std::string()> describe_runtime;

  [[nodiscard]] std::vector<std::string> package_names() const;
};

/// What the plugin `parquet` provides: it opens a file, and returns a function that gives the next of its rows as JSON
/// lines, or nothing at the end.
using ParquetOpener = std::function<std::function<std::string_view()>(const std::string& file)>;

/// The component types that configs can name.
class TRAINER_API Registry {
 public:
  struct Entry {
    std::string doc;
    /// Declares the options in `Fields`. Given a block, it reads them and returns the kind's `Factory`.
    std::function<std::any(Fields&, const Node*)> read;
    std::string plugin = {};  ///< Empty for a built-in type.
  };

  struct Family {
    std::string default_type;
    std::map<std::string, Entry> types;
    std::set<std::string> lacking;  ///< The types that were given to `add_unsupported`.
  };

  /// `Type` has an `Options` struct with `describe`, and a constructor that takes it, alone or with the kind's run-time
  /// values. Throws `invalid-plugin` if the name is already registered.
  template <class Base, class Type>
  void add(std::string name, std::string doc) {
    using Options = Type::Options;
    add_made<Base, Options>(std::move(name), std::move(doc), [](const Options& options, auto&... arguments) {
      if constexpr (std::is_constructible_v<Type, const Options&, decltype(arguments)...>) {
        return std::make_shared<Type>(options, arguments...);
      } else {
        return std::make_shared<Type>(options);
      }
    });
  }

  /// As `add`, for a factory function `make(options, run-time values...)`. `blank` holds the default options.
  template <class Base, class Options, class Make>
  void add_made(std::string name, std::string doc, Make make, const Options& blank = Options()) {
    add_entry(Base::kKind, std::move(name), {std::move(doc), reader_for<Base, Options>({std::move(make)}, blank)});
  }

  /// For types whose options are known only at run time.
  void add_entry(const Kind& kind, std::string name, Entry entry);
  void replace_family(const std::string& kind, Family family) { families_[kind] = std::move(family); }

  /// Declares AllenNLP types that are not supported, for a clearer error than `unknown-type`. A plugin may add them.
  void add_unsupported(const Kind& kind, const std::vector<std::string>& names);
  /// An earlier name of `add_unsupported`.
  void add_lacking(const Kind& kind, const std::vector<std::string>& names) { add_unsupported(kind, names); }

  /// Checks a component's block. Returns the kind's `Factory`, or nothing if the type is not known.
  [[nodiscard]] std::any read(const Kind& kind, const Node& node) const;

  /// By the name of the kind.
  [[nodiscard]] const std::map<std::string, Family, std::less<>>& families() const { return families_; }

  /// Runs a plugin's entry function, and records which types it adds. If that throws, nothing is added.
  void add_plugin(const std::string& name, const std::string& file, void (*entry)(Registry&));
  /// The file of each plugin, by its name.
  [[nodiscard]] const std::map<std::string, std::string>& plugins() const { return plugins_; }

  /// For a plugin of demonstrations or test cases to call from its entry function: `describe` then lists its types
  /// only if the command names the plugin. They load as usual, and stay in `schema`.
  void hide_plugin();
  [[nodiscard]] const std::set<std::string>& hidden_plugins() const { return hidden_plugins_; }

  [[nodiscard]] PythonSupport& python() { return python_; }
  [[nodiscard]] const PythonSupport& python() const { return python_; }
  [[nodiscard]] ParquetOpener& parquet() { return parquet_; }

 private:
  template <class Options, class Factory>
  struct Maker;

  template <class Options, class Base, class... Arguments>
  struct Maker<Options, FactoryOf<Base, Arguments...>> {
    std::function<std::shared_ptr<Base>(const Options&, Arguments&...)> make;
  };

  template <class Base, class Options>
  static decltype(Entry::read) reader_for(Maker<Options, typename Base::Factory> maker, const Options& blank) {
    return [make = std::move(maker.make), blank](Fields& fields, const Node* node) -> std::any {
      const auto options = std::make_shared<Options>(blank);
      const auto common = std::make_shared<typename Base::CommonOptions>();
      options->describe(fields);
      common->describe(fields);
      if (node == nullptr) return {};
      read_block(*node, fields, *options);
      return typename Base::Factory([make, options, common](auto&&... arguments) {
        std::shared_ptr<Base> component = make(*options, arguments...);
        if constexpr (!std::is_same_v<typename Base::CommonOptions, NoOptions>) component->adopt(*common, arguments...);
        return component;
      });
    };
  }

  /// The error for an unregistered type that exists elsewhere: in a plugin that is not loaded, or in AllenNLP.
  [[nodiscard]] std::optional<Diagnostic> diagnose_unavailable(const Kind& kind, const std::string& type,
                                                               const Place& place) const;

  std::map<std::string, Family, std::less<>> families_;
  std::map<std::string, std::string> plugins_;
  std::set<std::string> hidden_plugins_;
  std::string adding_plugin_;
  PythonSupport python_;
  ParquetOpener parquet_;
};

/// A component's block: checked, but not yet built.
template <class Base>
class TRAINER_API Spec {
 public:
  [[nodiscard]] const Place& place() const { return place_; }

  /// An `Error` from the constructor that has no location gets that of this block.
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

  static Json schema() { return schema::component(Base::kKind.name); }
};

/// Reads an entire config as a `T`. `Config::take_findings` then gives its errors.
template <class T>
[[nodiscard]] T read_config(const Config& config, const Registry& registry) {
  T options;
  Codec<T>::read({config.value(), config.root(), registry}, options);
  return options;
}

}  // namespace trainer
