#include "trainer/run/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "trainer/base/escaping.h"
#include "trainer/base/wording.h"
#include "trainer/io/text_file.h"
#include "trainer/run/run_files.h"

namespace trainer {
namespace {

bool has_objects(const Json& value) {
  return value.is_object() || (value.is_array() && std::ranges::any_of(value, has_objects));
}

void add_leaves(const Json& value, const std::string& path, std::map<std::string, Json>& leaves) {
  if (!has_objects(value) || value.empty()) {
    if (!value.is_null()) leaves[path] = value;
    return;
  }
  for (const auto& [key, inner] : value.items()) {
    add_leaves(inner, path.empty() ? key : fmt::format("{}.{}", path, key), leaves);
  }
}

Json object_in(const Path& file) { return parse_json_object(Blob::read(file).view(), Code::unreadable_file, file); }

Json main_scores(const Json& metrics) {
  const bool is_validated = metrics.contains("best_validation_loss");
  Json scores = Json::object();
  for (const auto& [name, value] : metrics.items()) {
    const bool is_training = name.starts_with("training_") && !name.ends_with("_memory_MB");
    if (name.starts_with("best_") || name.starts_with("test_") || name == "training_duration" ||
        (is_training && !is_validated)) {
      scores[name] = value;
    }
  }
  return scores;
}

/// The run with its unfiltered "config" and "scores". AllenNLP's folders have the same two files.
Json read_run(const std::string& folder) {
  if (!file_exists(Path(folder) / "config.json")) {
    throw Error(Diagnostic(Code::unreadable_file, fmt::format("`{}` is not a run's folder", folder))
                    .with_note("it has no `config.json`"));
  }
  const std::optional<Json> meta = read_run_meta(folder);
  const bool has_finished = meta ? meta->value("finished", Json()) == true : file_exists(Path(folder) / "model.tar.gz");
  const Path metrics = Path(folder) / "metrics.json";
  return {{"run", folder},
          {"status", has_finished ? "finished" : "unfinished"},
          {"scores", file_exists(metrics) ? object_in(metrics) : Json::object()},
          {"config", flattened_config(object_in(Path(folder) / "config.json"))}};
}

std::set<std::string> keys_in(const Json& runs, const char* part) {
  std::set<std::string> keys;
  for (const Json& run : runs) {
    for (const auto& [key, value] : run.at(part).items()) keys.insert(key);
  }
  return keys;
}

std::string compared_text(const Json& value, bool is_score) {
  if (value.is_null()) return "-";
  if (is_score && value.is_number_float()) return fmt::format("{:.4f}", value.get<double>());
  return escaped(value.is_string() ? value.get<std::string>() : to_text(value));
}

std::string aligned(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    // The display width, inferred from how much {fmt} pads the cell, since a byte count is wrong beyond ASCII.
    const auto width_of = [](const std::string& cell) {
      const size_t room = 2 * cell.size();
      return room - (fmt::format("{:{}}", cell, room).size() - cell.size());
    };
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += i + 1 < row.size() ? fmt::format("{:{}}", row[i], widths[i] + 2) : row[i];
    }
    text += '\n';
  }
  return text;
}

}  // namespace

std::map<std::string, Json> flattened_config(const Json& config) {
  std::map<std::string, Json> leaves;
  add_leaves(config, "", leaves);
  return leaves;
}

Json compare_runs(const std::vector<std::string>& folders, const std::vector<std::string>& metrics) {
  Json runs = Json::array();
  for (const std::string& folder : folders) runs.push_back(read_run(folder));
  const std::set<std::string> known = keys_in(runs, "scores");
  for (const std::string& name : metrics) {
    if (known.contains(name)) continue;
    throw Error(Diagnostic(Code::unknown_metric, fmt::format("no run has the metric `{}`", name))
                    .with_help(suggest(name, {known.begin(), known.end()}, "metrics")));
  }
  for (const std::string& key : keys_in(runs, "config")) {
    const Json first = runs.front().at("config").value(key, Json());
    if (std::ranges::any_of(runs, [&](const Json& run) { return run.at("config").value(key, Json()) != first; })) {
      continue;
    }
    for (Json& run : runs) run["config"].erase(key);
  }
  for (Json& run : runs) {
    Json chosen = metrics.empty() ? main_scores(run["scores"]) : Json::object();
    for (const std::string& name : metrics) chosen[name] = run["scores"].value(name, Json());
    run["scores"] = chosen;
  }
  return runs;
}

std::string comparison_table(const Json& runs) {
  std::vector<std::vector<std::string>> rows = {{""}, {"status"}};
  for (const Json& run : runs) {
    rows[0].push_back(escaped(run.at("run").get<std::string>()));
    rows[1].push_back(run.at("status"));
  }
  for (const std::string part : {"scores", "config"}) {
    const std::set<std::string> keys = keys_in(runs, part.c_str());
    if (part == "config" && !keys.empty()) rows.emplace_back();
    for (const std::string& key : keys) {
      std::vector<std::string>& row = rows.emplace_back(1, escaped(key));
      for (const Json& run : runs) row.push_back(compared_text(run.at(part).value(key, Json()), part == "scores"));
    }
  }
  return aligned(rows);
}

}  // namespace trainer
