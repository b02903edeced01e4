#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "registry/positions.h"
#include "trainer/base/api.h"
#include "trainer/base/diagnostic.h"
#include "trainer/base/json.h"

namespace trainer {

/// The state that a `Config` and its `Place`s share.
struct ConfigData {
  std::string file;
  Json value;
  Positions positions;
  std::vector<Diagnostic> findings;
  std::set<Keys> misspelt;                                    ///< The keys that misspelt keys were meant to be.
  std::set<std::string> plugins;                              ///< The plugins whose components have been read.
  std::map<std::string, std::map<std::string, Keys>> shared;  ///< For `Place::share`, by topic and subject.
};

/// The value at `keys`, or null if there is none.
[[nodiscard]] const Json* find_value(const Json& root, const Keys& keys);

/// A path in a config, which need not hold a value. Diagnostics take their location from it.
class TRAINER_API Place {
 public:
  Place() = default;
  explicit Place(std::shared_ptr<ConfigData> config) : config_(std::move(config)) {}

  [[nodiscard]] Place operator/(std::string key) const;
  [[nodiscard]] Place operator/(size_t index) const;

  /// Dotted, as `--overrides` takes it.
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::string key() const;
  /// The last key. For a list item, the list's key and the index: "cuda_devices.0".
  [[nodiscard]] std::string short_name() const;
  /// The block around this place, which must not be the top level.
  [[nodiscard]] Place parent() const;
  /// The top level of the same config.
  [[nodiscard]] Place root() const { return Place(config_); }
  /// What the config has here, or null.
  [[nodiscard]] Json value() const;
  /// Whether the config has a value other than null here, or under a misspelling of this key.
  [[nodiscard]] bool given() const;

  /// Gives `diagnostic` the location of this key, or of the nearest enclosing block whose line is known.
  void locate(Diagnostic& diagnostic) const;
  [[nodiscard]] Diagnostic diagnose(Code code, std::string message, Severity severity = Severity::error) const;

  /// Records the diagnostic without throwing, so that all of a config's errors are shown together.
  void report(Diagnostic diagnostic) const;
  /// False once an error has been reported here or inside. Checks that depend on the value should then be skipped.
  [[nodiscard]] bool is_valid() const;
  /// Makes this place count as given, but not valid.
  void mark_misspelt() const { config_->misspelt.insert(keys_); }
  void note_plugin(const std::string& name) const;
  /// Declares that the value here applies to the whole config, such as the revision (`topic`) of one pretrained model
  /// (`subject`). A different value for the same pair elsewhere is reported as `conflicting-options`.
  void share(const std::string& topic, const std::string& subject) const;

  /// Returns `action()`. An `Error` from it that has no location gets that of this place.
  template <class Action>
  decltype(auto) blame(const Action& action) const {  // NOLINT(modernize-use-nodiscard): it may be void.
    try {
      return action();
    } catch (Error& error) {
      for (Diagnostic& diagnostic : error.diagnostics()) {
        if (diagnostic.span.file.empty()) locate(diagnostic);
      }
      throw;
    }
  }

 private:
  friend class Config;
  std::shared_ptr<ConfigData> config_;
  Keys keys_;
};

/// An evaluated config, with the positions of its keys.
class Config {
 public:
  /// Evaluates `source` and applies each of `overrides` in turn. The string "None" becomes null.
  explicit Config(const Source& source, const std::vector<std::string>& overrides = {});

  [[nodiscard]] const Json& value() const { return data_->value; }
  [[nodiscard]] Place root() const { return Place(data_); }
  /// The plugins whose components have been read from it.
  [[nodiscard]] const std::set<std::string>& plugins_in_use() const { return data_->plugins; }
  /// What `Place::share` has been given for `topic`, by subject.
  [[nodiscard]] Json shared(const std::string& topic) const;
  /// The places of the values that `shared` returns.
  [[nodiscard]] std::map<std::string, Place> places_sharing(const std::string& topic) const;

  /// A copy of the values and positions alone. Reading it adds no diagnostics to this config.
  [[nodiscard]] Config unread_copy() const;
  /// The pending diagnostics, which the caller may edit before `take_findings`.
  [[nodiscard]] std::vector<Diagnostic>& findings() const { return data_->findings; }
  /// Returns the diagnostics reported since the last call, sorted by location. If any is an error, they are all thrown
  /// in an `Error` instead.
  [[nodiscard]] std::vector<Diagnostic> take_findings() const;

 private:
  std::shared_ptr<ConfigData> data_;
};

}  // namespace trainer
