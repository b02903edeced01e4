#pragma once

#include <optional>
#include <string>

#include "trainer/io/files.h"
#include "trainer/io/http.h"

namespace trainer {

/// Where the Hugging Face hub and its cache are.
struct HubSettings {
  Path cache;
  std::string endpoint;
  std::string token;
  bool offline = false;

  /// From `HF_HOME`, `HF_HUB_CACHE`, `HF_ENDPOINT`, `HF_TOKEN` and `HF_HUB_OFFLINE`, as `huggingface_hub` reads them.
  [[nodiscard]] static HubSettings from_environment();
};

/// Whether `name` has the form of a model id on the hub.
[[nodiscard]] bool is_hub_name(const std::string& name);

/// A hub model at one commit, kept in the cache layout of `huggingface_hub`.
class HubModel {
 public:
  /// Asks the hub for the commit of the main branch. If it is unreachable, uses the commit in the cache.
  HubModel(std::string name, HubSettings settings, Reporter& reporter);

  /// The file in the cache, downloaded if needed. Nothing if the model has no such file.
  [[nodiscard]] std::optional<Path> file(const std::string& name, Reporter& reporter) const;

  [[nodiscard]] bool offline() const { return settings_.offline; }

 private:
  [[nodiscard]] Request request_for(const std::string& revision, const std::string& file) const;
  [[nodiscard]] std::string latest_commit(int attempts) const;

  std::string name_;
  HubSettings settings_;
  Path folder_;
  std::string commit_;
};

}  // namespace trainer
