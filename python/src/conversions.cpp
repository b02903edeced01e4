#include "python/src/conversions.h"

#include <fmt/format.h>
#include <pybind11/functional.h>

#include <filesystem>

#include "python/src/frames.h"
#include "trainer/base/render.h"
#include "trainer/base/wording.h"

namespace trainer::python {
namespace {

template <class Signature>
std::function<Signature> method_of(py::handle object, const char* name) {
  return object.attr(name).cast<std::function<Signature>>();
}

NamePredicate one_of(py::handle names) {
  return [set = names.cast<std::set<std::string>>()](const std::string& name) { return set.contains(name); };
}

py::module_ findings_module() { return py::module_::import("trainer_ddp._findings"); }

}  // namespace

ModelView view_of_facts(py::handle model) {
  ModelView view;
  view.locate = [span = model.attr("origin").cast<Span>()](Diagnostic& diagnostic) { point_at(span, diagnostic); };
  const auto definition_of = method_of<Span(const std::string&)>(model, "definition_of");
  const NamePredicate is_pretrained = one_of(model.attr("pretrained"));
  const NamePredicate is_sparse = one_of(model.attr("sparse"));
  for (const auto& [key, value] : py::dict(model.attr("parameters")())) {
    const auto name = key.cast<std::string>();
    view.parameters.push_back({.name = name,
                               .tensor = value.cast<torch::Tensor>(),
                               .pretrained = is_pretrained(name),
                               .locate = view.locate,
                               .definition_of = definition_of,
                               .keeps_sparse_gradient = is_sparse(name)});
  }
  view.current_parameters = method_of<NamedTensors()>(model, "parameters");
  view.buffers = [named = method_of<NamedTensors()>(model, "buffers")] {
    NamedTensors buffers;
    for (const auto& [name, buffer] : named()) add_buffer(name, buffer, buffers);
    return buffers;
  };
  view.set_training = method_of<void(bool)>(model, "set_training");
  view.call_site = make_call_site_finder(model.attr("hidden_files").cast<std::vector<std::string>>(),
                                         model.attr("module_names").cast<std::unordered_map<uintptr_t, std::string>>());
  using Found = std::optional<std::pair<std::string, Span>>;
  view.find_attribute = [find = method_of<Found(const torch::Tensor&)>(model, "find_attribute")](const auto& tensor) {
    const Found found = find(tensor);
    return found ? std::optional(Attribute{found->first, found->second}) : std::nullopt;
  };
  view.is_trained_elsewhere = method_of<bool(const torch::Tensor&)>(model, "is_trained_elsewhere");
  view.idioms = Idioms::of_python();
  return view;
}

Exemptions exemptions_of(py::handle model, const std::vector<std::string>& ignored_codes) {
  Exemptions exemptions{one_of(model.attr("allowed")), one_of(model.attr("synchronized"))};
  std::map<std::string, Code> codes;
  for (const Code code : all_codes()) codes.emplace(name_of(code), code);
  for (const std::string& name : ignored_codes) {
    if (!codes.contains(name)) {
      throw py::value_error(fmt::format("`ignore` has '{}', which is not a diagnostic code; {}", name,
                                        suggest(name, keys_of(codes), "codes")));
    }
    exemptions.ignore.insert(codes.at(name));
  }
  return exemptions;
}

ForwardPass pass_of(py::handle call) {
  return
      [call = call.cast<std::function<std::optional<torch::Tensor>()>>()] { return call().value_or(torch::Tensor()); };
}

ScriptHooks hooks_of(py::handle script) {
  return {.show =
              [](const Diagnostic& diagnostic) {
                const py::gil_scoped_acquire gil;
                findings_module().attr("show")(to_findings({diagnostic})[0]);
              },
          .raise =
              [](const Error& error) {
                const py::gil_scoped_acquire gil;
                set_python_error(error);
                throw py::error_already_set();
              },
          .where = method_of<Span()>(script, "where"),
          .recent_calls =
              [calls = method_of<py::list()>(script, "recent_calls")] {
                const py::gil_scoped_acquire gil;
                std::vector<ForwardPass> passes;
                for (const py::handle call : calls()) passes.push_back(pass_of(call));
                return passes;
              },
          .before_reduction = method_of<void()>(script, "before_reduction"),
          .after_reduction = method_of<void()>(script, "after_reduction"),
          .find_bypass = method_of<Span()>(script, "find_bypass")};
}

py::list to_findings(const std::vector<Diagnostic>& diagnostics) {
  std::error_code unknown;
  const std::string here = (std::filesystem::current_path(unknown) / "").string();
  py::list findings;
  for (Diagnostic diagnostic : diagnostics) {
    add_excerpt(diagnostic.span);
    Json fields = diagnostic;
    if (diagnostic.span.file.starts_with(here)) diagnostic.span.file.erase(0, here.size());
    fields["text"] = render(diagnostic);
    fields["colored_text"] = render(diagnostic, /*color=*/true);
    findings.append(findings_module().attr("finding_from_json")(to_text(fields)));
  }
  return findings;
}

void set_python_error(const Error& error) {
  const py::object type = findings_module().attr("FindingError");
  PyErr_SetObject(type.ptr(), type(to_findings(error.diagnostics())).ptr());
}

}  // namespace trainer::python
