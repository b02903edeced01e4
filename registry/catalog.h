#pragma once

#include <string>

#include "registry/registry.h"

// What the declarations of the components say, for machines and for people.
namespace trainer {

/// JSON Schema (2020-12) for an evaluated config whose top level is `root`.
[[nodiscard]] Json config_schema(const Json& root, const Registry& registry);

/// Each kind with the names of its types.
[[nodiscard]] std::string describe_kinds(const Registry& registry);

/// For a kind, its types, or the options of `type`. `subject` may also be "config" or one of its blocks, such as
/// "trainer". One that does not exist is `unknown-type`.
[[nodiscard]] std::string describe(const std::string& subject, const std::string& type, const Json& root,
                                   const Registry& registry);

/// Everything, as a page of Markdown.
[[nodiscard]] std::string reference_manual(const Json& root, const Registry& registry);

}  // namespace trainer
