#pragma once

#include <map>
#include <set>
#include <string>

#include "trainer/transformers/backbone.h"

namespace trainer {

/// The option that names a pretrained model whose backbone is built. Its `config.json` chooses among the backbones.
class BackboneName {
 public:
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] PretrainedSettings settings(PretrainedStore& pretrained) const;
  /// An unknown `model_type` is `invalid-pretrained`.
  [[nodiscard]] std::shared_ptr<Backbone> build(const BackboneSetup& setup) const;

 private:
  friend struct Codec<BackboneName>;
  std::string name_;
  Place place_;
  std::map<std::string, Backbone::Factory> types_;
};

template <>
struct Codec<BackboneName> {
  static void read(const Node& node, BackboneName& name);
  static Json schema() { return Codec<std::string>::schema(); }
};

/// Throws if a pretrained model that `config` names has a `model_type` without a backbone. It reads only each model's
/// `config.json`. Returns the plugins that provide the backbones in use.
std::set<std::string> check_backbones(const Config& config, const Registry& registry, PretrainedStore& pretrained);

}  // namespace trainer
