#include "trainer/run/checkpoint_migration.h"

#include <fmt/format.h>

#include <array>

#include "trainer/base/diagnostic.h"

namespace trainer {
namespace {

/// Turns a list into an object with the keys `names`. An empty list becomes an empty object.
Json by_name(const Json& values, const std::vector<std::string>& names, std::string_view what) {
  if (!values.empty() && values.size() != names.size()) {
    throw Error(Code::run_changed, fmt::format("the model's {} differ from the checkpoint's", what));
  }
  Json named = Json::object();
  for (size_t i = 0; i < values.size(); ++i) named[names[i]] = values[i];
  return named;
}

Json engine_state(const Json& state, const std::vector<std::string>& parameters) {
  constexpr std::array kTreatments = {"trained", "suspect", "frozen", "dormant", "unassigned", "fixed", "pruned"};
  const Json& usage = state.at("usage");
  const Json& loop = state.at("loop");
  Json entries = Json::array();
  for (size_t i = 0; i < usage.at("treatments").size(); ++i) {
    entries.push_back({{"treatment", kTreatments.at(usage.at("treatments")[i].get<size_t>())},
                       {"had_loss", usage.at("had_loss").at(i)}});
  }
  Json engine = {{"parameters", by_name(entries, parameters, "parameters")}, {"reduced", Json::array()}};
  for (const Json& order : loop.at("stepper").at("reduced")) {
    Json& names = engine["reduced"].emplace_back(Json::array());
    for (const Json& index : order) names.push_back(parameters.at(index.get<size_t>()));
  }
  // Between two epochs, version 1 still has the finished epoch's count.
  engine["skipped_steps"] = loop.at("batch") == 0 ? Json(0) : loop.at("stepper").at("skipped");
  return engine;
}

}  // namespace

Json migrate_from_version_1(Json state, const ModelNames& names) {
  const auto name_parameters = [&](Json& values) { values = by_name(values, names.parameters, "parameters"); };
  state["engine"] = engine_state(state, names.parameters);
  for (Json& phase : state.at("updates")) name_parameters(phase);
  for (Json& rank : state.at("ranks")) {
    name_parameters(rank.at("trainable"));
    rank["buffers"] = by_name(rank.at("buffers"), names.buffers, "buffers");
    rank["metrics"] = by_name(rank.at("metrics"), names.metrics, "metrics");
  }
  Json& loop = state.at("loop");
  Json& report = loop["report"] = loop.at("journal");
  name_parameters(report.at("gradients"));
  name_parameters(report.at("squared_norms"));
  Json epochs = Json::array();
  for (const Json& batches : loop.at("epoch_batches")) {
    epochs.push_back(Json::array({batches, loop.at("history").at("scores").at(epochs.size())}));
  }
  loop["epochs"] = {{"files", 0}, {"checksum", 0}, {"latest", epochs}};
  loop.erase("epoch_batches");
  state.erase("usage");
  loop.erase("stepper");
  loop.erase("journal");
  return state;
}

}  // namespace trainer
