#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "trainer/base/api.h"
#include "trainer/nn/parameters.h"

namespace trainer {

class TRAINER_API Optimizer : public Component {
 public:
  static constexpr Kind kKind{"optimizer", "adam"};
  using Factory = FactoryOf<Optimizer, const Parameters&>;

  struct Group {
    std::vector<torch::Tensor> parameters;
    double base_rate = 0;  ///< From the config.
    double rate = 0;       ///< For the next step; a scheduler sets it.
  };

  /// The optimizer state of one parameter. Checkpoints hold it, so an optimizer should keep nothing elsewhere.
  struct State {
    int64_t steps = 0;  ///< The number of the parameter's updates, including the current one.
    NamedTensors tensors;

    /// The tensor `name`, which starts with the parameter's shape and the value `first`.
    const torch::Tensor& slot(const std::string& name, const torch::Tensor& parameter, double first = 0);
  };

  /// Updates each parameter that has a gradient. One without keeps its values, and takes no memory for state.
  /// The gradients are multiplied by `gradient_scale`, possibly in place.
  void step(double gradient_scale = 1);

  /// Whether each weight's update depends on that weight alone, and all state has the parameter's shape. Then
  /// `shard_optimizer` may cut a parameter into pieces. Either way, a rank is given only its share of the parameters.
  [[nodiscard]] virtual bool is_elementwise() const { return false; }

  /// Those of `parameter_groups` in their order, and then the rest.
  [[nodiscard]] std::vector<Group>& groups() { return groups_; }
  [[nodiscard]] State& state_of(const torch::Tensor& parameter) { return states_[parameter.unsafeGetTensorImpl()]; }

 protected:
  /// Runs without autograd.
  virtual void update(const torch::Tensor& parameter, size_t group, State& state) = 0;
  /// Updates a group's parameters that have a gradient. By default, it scales the gradients and calls `update` on each.
  virtual void update_all(const std::vector<torch::Tensor>& parameters, size_t group, double gradient_scale);

 private:
  std::vector<Group> groups_;
  std::unordered_map<const void*, State> states_;
};

void register_optimizers(Registry& registry);
void register_adaptive_optimizers(Registry& registry);

/// The regexes of an entry of `parameter_groups`, and its `requires_grad`.
struct GroupSelector {
  Place place;
  std::vector<Regex> regexes;
  std::optional<bool> requires_grad;
};

/// The parameters of each selector, and then the rest. Reports a regex that matches nothing and a parameter that
/// is in two groups, and applies `requires_grad`.
[[nodiscard]] std::vector<std::vector<torch::Tensor>> select_groups(const Parameters& parameters,
                                                                    const std::vector<GroupSelector>& selectors);

/// An optimizer whose described `Settings`, `lr` among them, can differ by parameter group.
template <class Settings>
class TRAINER_API GroupedOptimizer : public Optimizer {
 public:
  struct Options : Settings {
    std::vector<GroupSelector> selectors;
    std::vector<Settings> overrides;

    void describe(Fields& field) {  // NOLINT(bugprone-derived-method-shadowing-base-method): it extends the list.
      Settings::describe(field);
      field.custom("parameter_groups", "Entries `[[regex, ...], {option: value}]` for the parameters that differ.",
                   &groups_schema, [this](const Node& node) { read_groups(node); });
    }

    static void describe_group(Fields& field, Settings& settings, GroupSelector& selector) {
      settings.describe(field);
      field("requires_grad", selector.requires_grad, "False keeps the group from learning.");
      field.make_all_optional();
    }

    static Json groups_schema() {
      Settings settings;
      GroupSelector selector;
      Fields field;
      describe_group(field, settings, selector);
      return schema::nullable(schema::list(schema::tuple({Codec<std::vector<Regex>>::schema(), field.schema()})));
    }

    void read_groups(const Node& list) {
      if (!list.expect(list.value.is_array() || list.value.is_null(), "a list")) return;
      for (size_t i = 0; i < list.value.size(); ++i) {
        const Node entry = list[i];
        if (!entry.expect(entry.value.is_array() && entry.value.size() == 2, "a list of regexes and an object")) {
          continue;
        }
        GroupSelector& selector = selectors.emplace_back();
        selector.place = entry.place;
        Codec<std::vector<Regex>>::read(entry[0], selector.regexes);

        Settings& settings = overrides.emplace_back(static_cast<const Settings&>(*this));
        Fields field;
        describe_group(field, settings, selector);
        read_block(entry[1], field, settings);
      }
    }
  };

  GroupedOptimizer(const Options& options, const Parameters& parameters) : settings_(options.overrides) {
    settings_.push_back(static_cast<const Settings&>(options));
    for (std::vector<torch::Tensor>& members : select_groups(parameters, options.selectors)) {
      const double rate = settings_[groups().size()].lr;
      groups().push_back({std::move(members), rate, rate});
    }
  }

 protected:
  [[nodiscard]] const Settings& settings(size_t group) const { return settings_[group]; }

 private:
  std::vector<Settings> settings_;
};

}  // namespace trainer
