#include "trainer/io/pretrained.h"

#include <format>

#include "trainer/io/text_file.h"

namespace trainer {

Json PretrainedFile::json() const { return parse_json_object(content.view(), Code::invalid_pretrained, name); }

PretrainedStore::PretrainedStore(Reporter& reporter, std::map<std::string, Files> archived)
    : reporter_(&reporter), from_archive_(true), remembered_(std::move(archived)) {}

std::optional<Path> PretrainedStore::locate(const std::string& model, const std::string& file) {
  if (std::error_code ignored; std::filesystem::is_directory(model, ignored)) {
    const Path path = Path(model) / file;
    return file_exists(path) ? std::optional(path) : std::nullopt;
  }
  if (!is_hub_name(model)) {
    throw Error(Code::invalid_pretrained,
                std::format("`{}` is neither a folder nor the name of a model on the hub", model));
  }
  auto found = hub_models_.find(model);
  if (found == hub_models_.end()) {
    found = hub_models_.try_emplace(model, model, HubSettings::from_environment(), *reporter_).first;
  }
  return found->second.file(file, *reporter_);
}

std::optional<PretrainedFile> PretrainedStore::find(const std::string& model, const std::string& file) {
  const std::string name = (Path(model) / file).string();
  if (const auto files = remembered_.find(model); files != remembered_.end()) {
    if (files->second.contains(file)) return PretrainedFile{name, files->second.at(file)};
    if (from_archive_) return std::nullopt;
  }
  const std::optional<Path> path = locate(model, file);
  if (!path) return std::nullopt;
  // A copy, not a mapping: the archive must get what training saw, whatever happens to the file meanwhile.
  const Blob content{std::string(Blob::read(*path).view())};
  if (!from_archive_) remembered_[model][file] = content;
  return PretrainedFile{name, content};
}

PretrainedFile PretrainedStore::get(const std::string& model, const std::string& file) {
  if (auto found = find(model, file)) return *found;
  throw Error(missing(model, file));
}

std::optional<PretrainedFile> PretrainedStore::weights(const std::string& model) {
  if (from_archive_) return std::nullopt;
  const std::string file = "model.safetensors";
  if (const auto path = locate(model, file)) return PretrainedFile{(Path(model) / file).string(), Blob::read(*path)};
  throw Error(missing(model, file).with_note("`pytorch_model.bin` and sharded checkpoints are not supported"));
}

Diagnostic PretrainedStore::missing(const std::string& model, const std::string& file) const {
  Diagnostic diagnostic(Code::invalid_pretrained, std::format("the pretrained model `{}` has no `{}`", model, file));
  if (const auto hub = hub_models_.find(model); hub != hub_models_.end() && hub->second.offline()) {
    diagnostic.with_note("only the cache was searched, because the hub is off-line");
  }
  return diagnostic;
}

}  // namespace trainer
