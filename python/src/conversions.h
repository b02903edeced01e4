#pragma once

#include <torch/csrc/utils/pybind.h>

#include <vector>

#include "trainer/ddp/options.h"

// Conversions between the package's Python objects and the engine's types. The caller must hold the GIL; the callbacks
// in the results acquire it themselves.
namespace trainer::python {

/// `model` is a `trainer_ddp._model.ModelFacts`.
[[nodiscard]] ModelView view_of_facts(pybind11::handle model);
[[nodiscard]] Exemptions exemptions_of(pybind11::handle model, const std::vector<std::string>& ignored_codes);
/// `call` returns a tensor or `None`.
[[nodiscard]] ForwardPass pass_of(pybind11::handle call);
/// `script` is a `trainer_ddp._script.Script`.
[[nodiscard]] ScriptHooks hooks_of(pybind11::handle script);

/// A list of `trainer_ddp.Finding`.
[[nodiscard]] pybind11::list to_findings(const std::vector<Diagnostic>& diagnostics);
/// Makes a `trainer_ddp.FindingError` Python's current exception.
void set_python_error(const Error& error);

}  // namespace trainer::python
