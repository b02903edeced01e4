#include "trainer/experiment/archive.h"

#include <fmt/format.h>

#include "trainer/base/json_codec.h"
#include "trainer/io/tar.h"
#include "trainer/io/text_file.h"
#include "trainer/io/unpack.h"

namespace trainer {
namespace {

constexpr int kArchiveFormatVersion = 1;
constexpr const char* kArchiveFormat = "trainer-archive";

void put_folder(Files& members, const std::string& folder, const Files& files) {
  for (const auto& [name, content] : files) members[fmt::format("{}/{}", folder, name)] = content;
}

Archive archive_of(const Files& members, const std::string& file) {
  const auto member = [&](const std::string& name) {
    if (!members.contains(name)) throw Error(Code::invalid_archive, fmt::format("the archive has no `{}`", name));
    return members.at(name);
  };
  // Parsed as plain JSON, never as Jsonnet, which could read files and the environment.
  const auto json = [&](const char* name) {
    return parse_json_object(member(name).view(), Code::invalid_archive, file + "!" + name);
  };
  if (members.contains("weights.th")) {
    return {.config = json("config.json"),
            .vocabulary = files_under(members, "vocabulary"),
            .weights = member("weights.th"),
            .weights_name = "weights.th",
            .is_ours = members.contains("weights.safetensors")};
  }
  const Json meta = json("meta.json");
  if (meta.at("format") != kArchiveFormat) throw Error(Code::invalid_archive, "this is not a model archive");
  if (const int64_t version = integer_of(meta.at("format_version")); version > kArchiveFormatVersion) {
    throw Error(Diagnostic(Code::invalid_archive,
                           fmt::format("the archive has format version {}, and this program reads up to {}", version,
                                       kArchiveFormatVersion))
                    .with_help("use a newer trainer"));
  }
  Archive archive{json("config.json"), files_under(members, "vocabulary"), member("weights.safetensors"),
                  meta.at("pruned")};
  for (const auto& [model, folder] : meta.at("pretrained").items()) {
    archive.pretrained[model] = files_under(members, folder);
  }
  meta.at("plugins").get_to(archive.plugins);
  meta.value("parameters", Json::array()).get_to(archive.outline);
  meta.value("commits", Json::object()).get_to(archive.commits);
  for (const auto& [name, size] : meta.value("vocabulary_sizes", Json::object()).get<Json::object_t>()) {
    archive.vocabulary_sizes[name] = integer_of(size);
  }
  meta.value("python_packages", Json::array()).get_to(archive.python_packages);
  return archive;
}

}  // namespace

void Archive::write(const Path& file, const std::function<void()>& on_progress) const {
  Files members{{"config.json", Blob(to_text(config, 2) + "\n")}, {weights_name, weights}};
  put_folder(members, "vocabulary", vocabulary);
  Json folders = Json::object();
  for (const auto& [model, files] : pretrained) {
    const std::string folder = fmt::format("pretrained/{}", folders.size());
    folders[model] = folder;
    put_folder(members, folder, files);
  }
  Json meta = {{"format", kArchiveFormat}, {"format_version", kArchiveFormatVersion},
               {"parameters", outline},    {"plugins", plugins},
               {"pretrained", folders},    {"pruned", pruned},
               {"commits", commits},       {"vocabulary_sizes", vocabulary_sizes}};
  if (!python_packages.empty()) meta["python_packages"] = python_packages;
  members["meta.json"] = Blob(to_text(meta, 2) + "\n");
  write_tar(file, members, on_progress);
}

Path Archive::file_at(const Path& file_or_folder) {
  std::error_code ignored;
  return std::filesystem::is_directory(file_or_folder, ignored) ? file_or_folder / kArchiveName : file_or_folder;
}

Archive Archive::read(const Path& file) {
  const std::string name = file_at(file);
  const Files members = read_tar(name);
  Archive archive;
  try {
    at_line(name, 0, [&] { archive = archive_of(members, name); });
  } catch (const Json::exception& error) {
    throw Error(
        Diagnostic(Code::invalid_archive, "the archive's `meta.json` is malformed").in(name).with_note(error.what()));
  }
  return archive;
}

}  // namespace trainer
