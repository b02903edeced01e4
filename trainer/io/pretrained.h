#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trainer/base/api.h"
#include "trainer/base/reporter.h"
#include "trainer/io/files.h"
#include "trainer/io/hub.h"

namespace trainer {

/// A file of a pretrained model, and its name for messages.
struct TRAINER_API PretrainedFile {
  std::string name;
  Blob content;

  /// Throws `invalid-pretrained` unless it holds a JSON object.
  [[nodiscard]] Json json() const;
};

/// The files of pretrained models, by `model_name`: a folder, or a name on the hub. It keeps each file except the
/// weights, so that an archive can store them and be loaded without the originals.
class TRAINER_API PretrainedStore {
 public:
  explicit PretrainedStore(Reporter& reporter) : reporter_(&reporter) {}

  /// Uses an archive's files in place of the originals.
  void adopt(const std::map<std::string, Files>& archived);
  /// Sets the branch, tag or commit of each hub model, by name. A model that is already open is not affected.
  void pin(const std::map<std::string, std::string>& revisions);
  /// `check(model)` is called before any folder or hub model is opened, and may throw. Returns the previous check.
  std::function<void(const std::string&)> guard(std::function<void(const std::string&)> check) {
    return std::exchange(guard_, std::move(check));
  }

  [[nodiscard]] std::optional<PretrainedFile> find(const std::string& model, const std::string& file);
  /// Throws `invalid-pretrained` if the model has no such file.
  [[nodiscard]] PretrainedFile get(const std::string& model, const std::string& file);
  /// The checkpoint, in the safetensors format or else in PyTorch's: one file, or its shards.
  [[nodiscard]] std::vector<PretrainedFile> weights(const std::string& model) { return weights_in(model, {}); }
  /// The same in a subfolder.
  [[nodiscard]] std::vector<PretrainedFile> weights_in(const std::string& model, const std::string& folder);

  /// Caches the result of `make()` under `key`, since parsing a large vocabulary is slow.
  template <class Make>
  [[nodiscard]] auto parsed(const std::string& key, const Make& make) {
    using Result = const decltype(make());
    if (!parsed_.contains(key)) parsed_[key] = std::make_shared<Result>(make());
    return std::static_pointer_cast<Result>(parsed_.at(key));
  }

  [[nodiscard]] const std::map<std::string, Files>& remembered() const { return remembered_; }
  /// The commit of each hub model that has been opened, by name.
  [[nodiscard]] std::map<std::string, std::string> commits() const;
  [[nodiscard]] Reporter& reporter() const { return *reporter_; }
  void report_to(Reporter& reporter) { reporter_ = &reporter; }

 private:
  [[nodiscard]] std::optional<Path> locate(const std::string& model, const std::string& file);
  [[nodiscard]] std::optional<PretrainedFile> map_file(const std::string& model, const std::string& file);
  [[nodiscard]] std::vector<PretrainedFile> shards(const std::string& model, const PretrainedFile& index);
  [[nodiscard]] Diagnostic missing(const std::string& model, const std::string& file) const;

  Reporter* reporter_;
  std::map<std::string, Files> remembered_;
  std::vector<std::string> archived_;
  std::function<void(const std::string&)> guard_;
  std::map<std::string, std::string> revisions_;
  std::map<std::string, HubModel> hub_models_;
  std::map<std::string, std::shared_ptr<const void>> parsed_;
};

}  // namespace trainer
