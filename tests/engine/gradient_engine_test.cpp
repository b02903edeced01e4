#include <torch/csrc/autograd/custom_function.h>

#include "tests/engine/threaded_ranks.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"
#include "trainer/engine/gradient_engine.h"
#include "trainer/engine/gradients.h"

namespace trainer::test {
namespace {

/// Multiplies by a weight, as re-entrant checkpointing would: the weight's gradient comes from an inner pass.
struct Checkpointed : torch::autograd::Function<Checkpointed> {
  static torch::Tensor forward(torch::autograd::AutogradContext* context, const torch::Tensor& input,
                               const ParameterInfo* weight) {
    context->saved_data["weight"] = weight->tensor;
    context->save_for_backward({input});
    return input * weight->tensor;
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                 const torch::autograd::variable_list& gradients) {
    const torch::AutoGradMode recording(true);
    const torch::Tensor input = context->get_saved_variables().front().detach().set_requires_grad(true);
    (input * context->saved_data["weight"].toTensor()).backward(gradients.front());
    return {input.grad(), {}};
  }
};

}  // namespace

TEST_CASE("the engine averages what any rank's batches reached, and leaves the rest undefined") {
  const auto results = on_threads(2, [](Group& group) {
    const ModelView model = ones_named({"both", "first_batch", "second_rank", "neither"});
    const std::vector<torch::Tensor> weights = tensors_of(model.parameters);
    RecordingReporter reporter;
    GradientEngine engine(model, group, reporter, {.reducer = {.bucket_cap_mb = 1e-6}});
    if (group.rank() == 0) {
      engine.backward({.loss = (weights[0] + weights[1] * 8).sum(), .weight = 1, .synchronize = false});
      engine.backward({.loss = weights[0].sum() * 3, .weight = 1});
    } else {
      engine.backward({.loss = (weights[0] * 4 + weights[2]).sum(), .weight = 2});
    }
    return gradients_after(engine.finish_step(), model);
  });
  for (const auto& gradients : results) CHECK(gradients == std::vector<double>{3, 2, 0.5, -1});
}

TEST_CASE("a user's gradient hook stays in effect, and is not called on an idle rank") {
  const auto results = on_threads(2, [](Group& group) {
    const ModelView model = ones_named({"weight"});
    const torch::Tensor& weight = model.parameters[0].tensor;
    RecordingReporter reporter;
    GradientEngine engine(model, group, reporter);
    int calls = 0;
    weight.register_hook([&](const torch::Tensor& gradient) {
      ++calls;
      return gradient.clamp_max(2);
    });
    if (group.rank() == 0) engine.backward({.loss = weight.sum() * 5});
    const double gradient = gradients_after(engine.finish_step(), model).front();
    return std::pair(gradient, calls);
  });
  CHECK(results[0] == std::pair(2.0, 1));
  CHECK(results[1] == std::pair(2.0, 0));
}

TEST_CASE("a parameter that several inner backward passes share is reduced once") {
  const auto results = on_threads(2, [](Group& group) {
    const ModelView model = ones_named({"input", "shared"});
    RecordingReporter reporter;
    GradientEngine engine(model, group, reporter, {.reducer = {.bucket_cap_mb = 1e-6}});
    torch::Tensor values = model.parameters[0].tensor * (1 + group.rank());
    for (int segment = 0; segment < 2; ++segment) values = Checkpointed::apply(values, &model.parameters[1]);
    const torch::Tensor loss = values.sum();
    engine.prepare_for_backward({.loss = loss});
    loss.backward();
    return gradients_after(engine.finish_step(), model);
  });
  for (const auto& gradients : results) CHECK(gradients == std::vector<double>{1.5, 3});
}

TEST_CASE("an unused parameter is ready when the backward pass starts, so that the reduction overlaps it") {
  const std::vector<torch::Tensor> weights = tensors_of(ones_named({"used", "unused"}).parameters);
  GradientHooks hooks(weights);
  Strings events;
  const torch::Tensor loss = (weights[0] * 2).sum();
  hooks.watch(loss, {true, true},
              {.on_start = [&] { events.emplace_back("start"); },
               .on_ready = [&](size_t index) { events.push_back(std::to_string(index)); },
               .on_end = [&] { events.emplace_back("end"); }});
  loss.backward();
  weights[1].sum().backward();  // This pass is not watched.
  CHECK(events == Strings{"start", "1", "0", "end"});
  CHECK(hooks.stop() == std::vector{true, false});
}

TEST_CASE("a parameter whose type changes between steps keeps its gradients") {
  Group alone(torch::kCPU);
  RecordingReporter reporter;
  const ModelView model = ones_named({"weight"});
  const torch::Tensor& weight = model.parameters[0].tensor;
  GradientEngine engine(model, alone, reporter);
  for (const torch::Dtype type : {torch::kFloat32, torch::kFloat64}) {
    clear_gradients({weight});
    weight.set_data(weight.detach().to(type));
    engine.backward({.loss = weight.sum() * 3});
    CHECK(gradients_after(engine.finish_step(), model) == std::vector<double>{3});
  }
}

TEST_CASE("without a probe, a parameter that one rank unfreezes thaws on all, inside the backward pass") {
  const auto results = on_threads(2, [](Group& group) {
    const ModelView model = ones_named({"head", "body"});
    const std::vector<torch::Tensor> weights = tensors_of(model.parameters);
    weights[1].set_requires_grad(false);
    RecordingReporter reporter;
    GradientEngine engine(model, group, reporter);
    std::vector<std::vector<double>> steps;
    for (int step = 0; step < 3; ++step) {
      weights[1].set_requires_grad(step > 0 && group.rank() == 1);
      clear_gradients(weights);
      engine.prepare_for_backward(
          {.after_backward = [&] { steps.push_back(gradients_after(engine.finish_step(), model)); }});
      (weights[0] + weights[1] * 4).sum().backward();
    }
    return std::pair(steps, codes_of(reporter.diagnostics));
  });
  for (const auto& [steps, codes] : results) {
    CHECK(steps == std::vector<std::vector<double>>{{1, -1}, {1, 2}, {1, 2}});
    CHECK(codes == Strings{"thawed-parameters"});
  }
}

TEST_CASE("a NaN is explained from inside a backward pass that the engine does not own") {
  const auto results = on_threads(2, [](Group& group) {
    const ModelView model = ones_named({"layer.weight"});
    RecordingReporter reporter;
    GradientEngine engine(model, group, reporter);
    const ForwardPass forward = [&] { return (model.parameters[0].tensor - group.rank()).sqrt().sum(); };
    const torch::Tensor loss = forward();
    engine.prepare_for_backward(
        {.loss = loss, .info = {.forward = forward}, .after_backward = [&] { engine.finish_step(); }});
    try {
      loss.backward();
    } catch (const Error& error) {
      return error.diagnostics().front();
    }
    return Diagnostic();
  });
  for (const Diagnostic& error : results) {
    CHECK(error.code == Code::non_finite);
    CHECK(error.ranks == std::vector{1});
    CHECK(error.notes == Strings{"it begins at the gradient of `sqrt`, after `layer`", "it comes from rank 1"});
  }
}

TEST_CASE("the engine's state follows names, and not the order of the parameters") {
  Group alone(torch::kCPU);
  RecordingReporter reporter;
  const ModelView first = ones_named({"a", "b", "c"});
  first.parameters[0].tensor.set_requires_grad(false);
  const Json state = GradientEngine(first, alone, reporter).state();

  GradientEngine reordered(ones_named({"c", "b", "a"}), alone, reporter);
  reordered.restore(state);
  CHECK((reordered.is_active(0) && reordered.is_active(1) && !reordered.is_active(2)));
  CHECK(reordered.state() == state);

  GradientEngine renamed(ones_named({"a", "b", "d"}), alone, reporter);
  CHECK(error_from([&] { renamed.restore(state); }).code == Code::run_changed);
}

TEST_CASE_METHOD(Scratch, "a program that links only the engine trains on two ranks to the weights of one process") {
  const std::string program = Path(kBinaryFolder) / "engine_alone";
  const Outcome outcome = Process({program}, path()).wait();
  INFO(outcome.err);
  CHECK(outcome.status == 0);
  CHECK(occurrences(outcome.out, "has the weights of one process") == 2);

  const std::string loaded = Process({"/usr/bin/env", "LD_TRACE_LOADED_OBJECTS=1", program}, path()).wait().out;
  for (const char* ours : {"base", "distributed", "diagnosis", "engine"}) {
    CHECK_THAT(loaded, ContainsSubstring(std::string("\tlibtrainer_") + ours));
  }
  CHECK(occurrences(loaded, "\tlibtrainer_") == 4);
  CHECK_THAT(loaded,
             !ContainsSubstring("libcurl") && !ContainsSubstring("libarchive") && !ContainsSubstring("libpcre"));
}

}  // namespace trainer::test
