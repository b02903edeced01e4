#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "trainer/base/diagnostic.h"

namespace trainer {

/// One parameter tensor, as the report and `inspect` show it.
struct OutlineEntry {
  std::string name;
  int64_t size = 0;
  std::string state;  ///< "trained", "conditional", "stalled", "frozen", "pruned" or "disconnected".
  std::optional<double> gradient_norm = std::nullopt;
};

void to_json(Json& json, const OutlineEntry& entry);
void from_json(const Json& json, OutlineEntry& entry);

/// A model's parameters, in their order.
using Outline = std::vector<OutlineEntry>;

/// Sets the state of the parameters that `diagnostics` report as disconnected or conditional.
void mark_states(Outline& outline, const std::vector<Diagnostic>& diagnostics);

/// A module, with the total size and gradient norm of its parameters. A module with a single child is merged with it,
/// and a leaf module whose parameters all have the same state does not list them.
struct ModuleTree {
  std::string name;
  int64_t size = 0;
  std::set<std::string> states;
  std::optional<double> gradient_norm;
  std::vector<ModuleTree> children;

  [[nodiscard]] static ModuleTree of(const Outline& outline);

  /// Whether a view of `depth` more levels shows the children. It always does where their states differ.
  [[nodiscard]] bool unfolds(int depth) const { return !children.empty() && (depth > 0 || states.size() > 1); }
  [[nodiscard]] std::string norm_text() const;
};

inline constexpr int kDefaultDepth = 3;

/// The tree as a table for the terminal.
[[nodiscard]] std::string tree_text(const ModuleTree& tree, int depth = kDefaultDepth);

}  // namespace trainer
