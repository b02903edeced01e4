#include "registry/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

#include "registry/evaluated_source.h"
#include "registry/overrides.h"
#include "trainer/base/wording.h"

namespace trainer {
namespace {

void replace_none(Json& value) {
  if (value == "None") value = nullptr;
  if (!value.is_structured()) return;
  for (Json& item : value) replace_none(item);
}

}  // namespace

const Json* find_value(const Json& root, const Keys& keys) {
  Json::json_pointer pointer;
  for (const std::string& key : keys) pointer /= key;
  try {
    return root.contains(pointer) ? &root.at(pointer) : nullptr;
  } catch (const Json::exception&) {
    return nullptr;  // `contains` throws for a list index that is empty or overflows.
  }
}

Place Place::operator/(std::string key) const {
  Place inner = *this;
  inner.keys_.push_back(std::move(key));
  return inner;
}

Place Place::operator/(size_t index) const { return *this / std::to_string(index); }

Place Place::parent() const {
  Place outer = *this;
  outer.keys_.pop_back();
  return outer;
}

std::string Place::path() const { return join(keys_, "."); }

std::string Place::key() const { return keys_.empty() ? "" : keys_.back(); }

std::string Place::short_name() const {
  const auto is_name = [](const std::string& key) { return key.find_first_not_of("0123456789") != std::string::npos; };
  const auto after = std::ranges::find_if(std::views::reverse(keys_), is_name).base();
  return join(Keys(after == keys_.begin() ? after : after - 1, keys_.end()), ".");
}

Json Place::value() const {
  const Json* found = config_ ? find_value(config_->value, keys_) : nullptr;
  return found == nullptr ? Json() : *found;
}

void Place::note_plugin(const std::string& name) const {
  if (config_) config_->plugins.insert(name);
}

void Place::share(const std::string& topic, const std::string& subject) const {
  if (!config_) return;
  Place first = *this;
  first.keys_ = config_->shared[topic].try_emplace(subject, keys_).first->second;
  if (first.value() == value()) return;
  report(diagnose(Code::conflicting_options,
                  fmt::format("`{}` already has the {} {}", subject, topic, to_text(first.value())))
             .with_note(fmt::format("that is in `{}`", first.path())));
}

bool Place::given() const {
  if (!config_) return false;
  const Json* value = find_value(config_->value, keys_);
  return value != nullptr ? !value->is_null() : config_->misspelt.contains(keys_);
}

void Place::locate(Diagnostic& diagnostic) const {
  if (!config_) return;
  diagnostic.config_path = path();
  diagnostic.in(config_->file);
  for (Keys keys = keys_; !keys.empty(); keys.pop_back()) {
    if (const auto found = config_->positions.find(keys); found != config_->positions.end()) {
      diagnostic.span = found->second;
      return;
    }
  }
}

Diagnostic Place::diagnose(Code code, std::string message, Severity severity) const {
  Diagnostic diagnostic(code, std::move(message), severity);
  locate(diagnostic);
  return diagnostic;
}

void Place::report(Diagnostic diagnostic) const {
  if (config_) {
    config_->findings.push_back(std::move(diagnostic));
  } else if (diagnostic.severity == Severity::error) {
    throw Error(std::move(diagnostic));  // Options made in code have no config that collects diagnostics.
  }
}

bool Place::is_valid() const {
  if (!config_) return true;
  return !config_->misspelt.contains(keys_) &&
         std::ranges::none_of(config_->findings, [own = path() + "."](const Diagnostic& finding) {
           return finding.severity == Severity::error && (finding.config_path + ".").starts_with(own);
         });
}

Config::Config(const Source& source, const std::vector<std::string>& overrides)
    : data_(std::make_shared<ConfigData>()) {
  data_->file = source.name;
  EvaluatedSource evaluation = evaluate_source(source);
  data_->value = std::move(evaluation.value);
  data_->positions = std::move(evaluation.positions);
  if (!data_->value.is_object()) {
    const std::string message = fmt::format("a config is an object, and this is a JSON {}", data_->value.type_name());
    throw Error(Diagnostic(Code::invalid_config, message).in(source.name));
  }
  for (const std::string& text : overrides) apply_overrides(text, *data_);
  replace_none(data_->value);
}

Json Config::shared(const std::string& topic) const {
  Json values = Json::object();
  for (const auto& [subject, keys] : data_->shared[topic]) values[subject] = *find_value(value(), keys);
  return values;
}

std::map<std::string, Place> Config::places_sharing(const std::string& topic) const {
  std::map<std::string, Place> places;
  for (const auto& [subject, keys] : data_->shared[topic]) places.emplace(subject, root()).first->second.keys_ = keys;
  return places;
}

Config Config::unread_copy() const {
  Config copy = *this;
  copy.data_ = std::make_shared<ConfigData>(ConfigData{data_->file, data_->value, data_->positions, {}, {}, {}, {}});
  return copy;
}

std::vector<Diagnostic> Config::take_findings() const {
  std::vector<Diagnostic> findings = std::exchange(data_->findings, {});
  std::ranges::stable_sort(findings, {}, [](const Diagnostic& finding) {
    return std::tie(finding.span.file, finding.span.line, finding.span.column);
  });
  // A block that is built twice reports twice.
  const auto repeats = std::ranges::unique(findings, {}, [](const Diagnostic& finding) { return Json(finding); });
  findings.erase(repeats.begin(), repeats.end());
  if (has_errors(findings)) throw Error(std::move(findings));
  return findings;
}

}  // namespace trainer
