#pragma once

#include <string>
#include <string_view>

#include "registry/config.h"
#include "trainer/base/api.h"

namespace trainer {

class Registry;

/// A config value that is being checked and read.
struct TRAINER_API Node {
  const Json& value;
  Place place;
  const Registry& registry;

  [[nodiscard]] Node operator[](const std::string& key) const { return {value.at(key), place / key, registry}; }
  [[nodiscard]] Node operator[](size_t index) const { return {value.at(index), place / index, registry}; }

  /// Reports `wrong-type` unless `holds`, which it returns. `expected` reads like "a number".
  [[nodiscard]] bool expect(bool holds, std::string_view expected) const;
};

}  // namespace trainer
