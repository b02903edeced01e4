#include "trainer/io/revision.h"

#include <fmt/format.h>

#include "trainer/io/hub.h"

namespace trainer {
namespace {

constexpr const char* kRevisionTopic = "revision";

std::optional<std::string> model_named_around(Place place) {
  while (!place.path().empty()) {
    place = place.parent();
    for (const char* key : {"model_name", "pretrained_model", "transformer_model_name"}) {
      if (const Json name = (place / key).value(); name.is_string()) return name.get<std::string>();
    }
  }
  return std::nullopt;
}

void read_revision(const Node& node) {
  std::optional<std::string> revision;
  Codec<std::optional<std::string>>::read(node, revision);
  if (!revision || !node.place.is_valid()) return;
  const Place& place = node.place;
  const std::optional<std::string> model = model_named_around(place);
  if (!model) {
    place.report(place.diagnose(Code::missing_key, "`revision` needs the model's name beside it"));
  } else if (!is_revision(*revision)) {
    place.report(
        place.diagnose(Code::out_of_range, fmt::format("`{}` is not a valid branch, tag or commit", *revision)));
  } else if (std::error_code ignored; std::filesystem::is_directory(*model, ignored)) {
    place.report(place.diagnose(Code::ignored_key, fmt::format("`revision` has no effect: `{}` is a folder", *model),
                                Severity::note));
  } else {
    place.share(kRevisionTopic, *model);
  }
}

}  // namespace

void describe_revision(Fields& field) {
  field.custom("revision", "A branch, tag or commit on the hub, for all uses of that model. By default, `main`.",
               &Codec<std::optional<std::string>>::schema, read_revision);
}

std::map<std::string, std::string> revisions_of(const Config& config) { return config.shared(kRevisionTopic); }

}  // namespace trainer
