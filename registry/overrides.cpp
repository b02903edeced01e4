#include "registry/overrides.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "registry/evaluated_source.h"
#include "registry/regex.h"
#include "trainer/base/wording.h"

namespace trainer {
namespace {

constexpr std::string_view kOverridesExample =
    R"(write -o trainer.num_epochs=3, or an object, such as -o '{"trainer.num_epochs": 3}')";

/// `KEY=VALUE` as an object. The value is text, unless it is a number, a constant, or opens with a bracket or a quote.
std::string as_jsonnet(const std::string& overrides) {
  static const Regex assignment(R"((?s)^\s*([\w.-]+)\s*=(.*)$)");
  static const Regex literal(R"(^\s*([\[{'"]|(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)\s*$))");
  const std::vector<std::string> parts = assignment.captures(overrides);
  if (parts.empty()) return overrides;
  return fmt::format("{{{}: {}}}", to_text(parts[1]), literal.matches(parts[2]) ? parts[2] : to_text(parts[2]));
}

EvaluatedSource evaluate_overrides(const Source& source) {
  try {
    EvaluatedSource overrides = evaluate_source(source);
    if (!overrides.value.is_object()) throw Error(Code::invalid_override, "the overrides are not an object");
    return overrides;
  } catch (Error& error) {
    error.diagnostics().front().code = Code::invalid_override;
    error.diagnostics().front().with_help(std::string(kOverridesExample));
    throw;
  }
}

/// The value at `keys`, creating any missing blocks. A misspelt block is then an `unknown-key` like any other.
Json& find_or_create(Json& root, const Keys& keys) {
  Json* value = &root;
  Keys passed;
  for (const std::string& key : keys) {
    if (*value == "None") *value = nullptr;
    if (value->is_string()) *value = {{"type", *value}};
    if (value->is_array()) {
      size_t index = 0;
      const auto [end, failure] = std::from_chars(key.data(), key.data() + key.size(), index);
      if (failure != std::errc() || end != key.data() + key.size() || index >= value->size()) {
        throw Error(Code::invalid_override, fmt::format("`{}` is a list of {}, and `{}` is not an index in it",
                                                        join(passed, "."), counted(std::ssize(*value), "item"), key));
      }
      value = &(*value)[index];
    } else if (value->is_object() || value->is_null()) {
      value = &(*value)[key];
    } else {
      throw Error(Code::invalid_override,
                  fmt::format("`{}` is {}, which has no key `{}`", join(passed, "."), to_text(*value), key));
    }
    passed.push_back(key);
  }
  return *value;
}

/// An object replaces the entire block, although users often expect a merge.
std::optional<Diagnostic> note_dropped_keys(const std::string& path, const Json& before, const Json& after) {
  if (!before.is_object() || !after.is_object()) return std::nullopt;
  std::vector<std::string> dropped;
  for (const auto& [key, value] : before.items()) {
    if (!after.contains(key)) dropped.push_back(key);
  }
  if (dropped.empty()) return std::nullopt;
  return Diagnostic(Code::replaced_block,
                    fmt::format("the override replaces all of `{}`, and drops {}", path, quote_all(dropped, 6)),
                    Severity::note)
      .with_help(fmt::format("a dotted key, such as \"{}.{}\", changes one value and keeps the rest", path,
                             after.empty() ? dropped.front() : after.begin().key()));
}

void move_positions(const std::string& path, const Positions& from, Positions& to) {
  const Keys keys = split(path, '.');
  std::erase_if(to, [&](const auto& entry) { return std::ranges::mismatch(keys, entry.first).in1 == keys.end(); });
  for (const auto& [inner, span] : from) {
    if (inner.front() != path) continue;
    Keys outer = keys;
    outer.insert(outer.end(), inner.begin() + 1, inner.end());
    to[outer] = span;
  }
}

/// The length of the longest prefix of `keys` that exists in `root`.
size_t existing_depth(const Json& root, const Keys& keys) {
  size_t depth = keys.size();
  while (depth > 0 && find_value(root, Keys(keys.begin(), keys.begin() + static_cast<ptrdiff_t>(depth))) == nullptr) {
    --depth;
  }
  return depth;
}

}  // namespace

void apply_overrides(const std::string& overrides, ConfigData& config) {
  if (overrides.empty()) return;
  const Source source{"--overrides", as_jsonnet(overrides)};
  auto [values, positions] = evaluate_overrides(source);
  for (const auto& [path, value] : values.items()) {
    const Span span = positions[{path}];
    const auto report = [&](Diagnostic diagnostic) {
      diagnostic.span = span;
      diagnostic.config_path = path;
      config.findings.push_back(std::move(diagnostic));
    };
    try {
      Keys keys = split(path, '.');
      const size_t depth = existing_depth(config.value, keys);
      Json& target = find_or_create(config.value, keys);
      if (const auto note = note_dropped_keys(path, target, value)) report(*note);
      target = value;
      move_positions(path, positions, config.positions);
      for (; keys.size() > depth; keys.pop_back()) config.positions[keys] = span;
    } catch (const Error& error) {
      report(error.diagnostics().front());
    }
  }
}

}  // namespace trainer
