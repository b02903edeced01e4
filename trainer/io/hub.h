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
  bool uses_symlinks = true;
  std::optional<int> metadata_timeout = std::nullopt;  ///< In seconds.
  std::optional<int> download_timeout = std::nullopt;

  /// From the environment variables of `huggingface_hub`, which docs/pretrained.md lists.
  [[nodiscard]] static HubSettings from_environment();
};

/// Whether `name` has the form of a model id on the hub.
[[nodiscard]] bool is_hub_name(const std::string& name);

/// Whether `name` has the form of a branch, a tag or a commit. It becomes a path in the cache.
[[nodiscard]] bool is_revision(const std::string& name);

/// A hub model at one commit, kept in the cache layout of `huggingface_hub`.
class HubModel {
 public:
  /// Asks the hub for the commit of `revision`, unless that is a commit in the cache. If the hub is unreachable, uses
  /// the commit that the cache has for it.
  HubModel(std::string name, HubSettings settings, Reporter& reporter, const std::string& revision = "main");

  /// The file in the cache, downloaded if needed. Nothing if the model has no such file.
  [[nodiscard]] std::optional<Path> file(const std::string& name, Reporter& reporter) const;

  [[nodiscard]] bool offline() const { return offline_; }
  [[nodiscard]] const std::string& commit() const { return commit_; }

 private:
  [[nodiscard]] Request request_for(const std::string& revision, const std::string& file, Reporter& reporter) const;
  [[nodiscard]] std::optional<Response> ask_unless_unreachable(Request request, Reporter& reporter) const;
  [[nodiscard]] std::string commit_in(const Response& response, const std::string& url,
                                      const std::string& revision) const;
  void link_into_snapshot(const Path& blob, const Path& link) const;

  std::string name_;
  HubSettings settings_;
  Path folder_;
  std::string commit_;
  mutable bool offline_;
  mutable bool has_answered_ = false;
};

}  // namespace trainer
