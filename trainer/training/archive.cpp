#include "trainer/training/archive.h"

#include <format>

#include "registry/diagnostic.h"
#include "trainer/io/tar.h"

namespace trainer {
namespace {

constexpr int kArchiveFormatVersion = 1;
constexpr const char* kArchiveFormat = "trainer-archive";

void put_folder(Files& members, const std::string& folder, const Files& files) {
  for (const auto& [name, content] : files) members[std::format("{}/{}", folder, name)] = content;
}

Files take_folder(const Files& members, const std::string& folder) {
  Files files;
  for (const auto& [name, content] : members) {
    if (name.starts_with(folder + "/")) files[name.substr(folder.size() + 1)] = content;
  }
  return files;
}

Archive unpack(const Files& members) {
  const auto member = [&](const std::string& name) {
    if (!members.contains(name)) throw Error(Code::invalid_archive, std::format("the archive has no `{}`", name));
    return members.at(name);
  };
  if (members.contains("weights.th")) {
    throw Error(Code::invalid_archive, "archives that AllenNLP wrote are not supported");
  }
  const Json meta = Json::parse(member("meta.json").view());
  if (meta.at("format") != kArchiveFormat) throw Error(Code::invalid_archive, "this is not a model archive");
  if (const int version = meta.at("format_version"); version > kArchiveFormatVersion) {
    throw Error(Diagnostic(Code::invalid_archive,
                           std::format("the archive has format version {}, and this program reads up to {}", version,
                                       kArchiveFormatVersion))
                    .with_help("use a newer trainer"));
  }
  Archive archive{std::string(member("config.json").view()),
                  Vocabulary::from_files(take_folder(members, "vocabulary")),
                  member("weights.safetensors"),
                  meta.at("pruned"),
                  {}};
  for (const auto& [model, folder] : meta.at("pretrained").items()) {
    archive.pretrained[model] = take_folder(members, folder);
  }
  return archive;
}

}  // namespace

void Archive::write(const Path& file, const std::function<void()>& on_progress) const {
  Files members{{"config.json", Blob(config)}, {"weights.safetensors", weights}};
  put_folder(members, "vocabulary", vocabulary.to_files());
  Json folders = Json::object();
  for (const auto& [model, files] : pretrained) {
    const std::string folder = std::format("pretrained/{}", folders.size());
    folders[model] = folder;
    put_folder(members, folder, files);
  }
  const Json meta = {{"format", kArchiveFormat},
                     {"format_version", kArchiveFormatVersion},
                     {"pretrained", folders},
                     {"pruned", pruned}};
  members["meta.json"] = Blob(to_text(meta, 2) + "\n");
  write_tar(file, members, on_progress);
}

Archive Archive::read(const Path& file) {
  const Files members = read_tar(file);
  try {
    return unpack(members);
  } catch (const Json::exception& error) {
    throw Error(Diagnostic(Code::invalid_archive, "the archive's `meta.json` is malformed")
                    .in(file.string())
                    .with_note(error.what()));
  } catch (Error& error) {
    error.diagnostics().front().in(file.string());
    throw;
  }
}

}  // namespace trainer
