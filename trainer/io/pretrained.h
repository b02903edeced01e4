#pragma once

#include <map>
#include <optional>
#include <string>

#include "trainer/io/files.h"
#include "trainer/io/hub.h"
#include "trainer/io/reporter.h"

namespace trainer {

/// A file of a pretrained model, and its name for messages.
struct PretrainedFile {
  std::string name;
  Blob content;

  /// Throws `invalid-pretrained` unless it holds a JSON object.
  [[nodiscard]] Json json() const;
};

/// The files of pretrained models, by `model_name`: a folder, or a name on the hub. It remembers each file but the
/// weights, so that an archive can carry them and serve them in place of the originals.
class PretrainedStore {
 public:
  explicit PretrainedStore(Reporter& reporter) : reporter_(&reporter) {}
  PretrainedStore(Reporter& reporter, std::map<std::string, Files> archived);

  [[nodiscard]] std::optional<PretrainedFile> find(const std::string& model, const std::string& file);
  /// Throws `invalid-pretrained` if the model has no such file.
  [[nodiscard]] PretrainedFile get(const std::string& model, const std::string& file);
  /// The safetensors checkpoint; nothing for a model from an archive, whose own weights replace it.
  [[nodiscard]] std::optional<PretrainedFile> weights(const std::string& model);

  [[nodiscard]] const std::map<std::string, Files>& remembered() const { return remembered_; }
  void report_to(Reporter& reporter) { reporter_ = &reporter; }

 private:
  [[nodiscard]] std::optional<Path> locate(const std::string& model, const std::string& file);
  [[nodiscard]] Diagnostic missing(const std::string& model, const std::string& file) const;

  Reporter* reporter_;
  bool from_archive_ = false;
  std::map<std::string, Files> remembered_;
  std::map<std::string, HubModel> hub_models_;
};

}  // namespace trainer
