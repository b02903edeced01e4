#pragma once

#include <set>
#include <string>

#include "registry/registry.h"

// The JSON Schema and the reference text that are generated from the declarations of the components. Lists omit the
// types of the plugins in `hidden`, and any kind that has no others.
namespace trainer {

/// JSON Schema (2020-12) for an evaluated config whose top level is `root`.
[[nodiscard]] Json config_schema(const Json& root, const Registry& registry);

/// Each kind with the names of its types.
[[nodiscard]] std::string describe_kinds(const Registry& registry, const std::set<std::string>& hidden);

/// For a kind, its types, or the options of `type`. `subject` may also be "config" or one of its blocks, such as
/// "trainer". Throws `unknown-type` if it does not exist. A hidden kind or type is still described when it is named.
[[nodiscard]] std::string describe(const std::string& subject, const std::string& type, const Json& root,
                                   const Registry& registry, const std::set<std::string>& hidden);

/// All blocks, kinds and types with their options, as a page of Markdown.
[[nodiscard]] std::string reference_manual(const Json& root, const Registry& registry,
                                           const std::set<std::string>& hidden);

}  // namespace trainer
