// The extension module `trainer_ddp._core`. `_core.pyi` has its types.

#include <torch/csrc/distributed/c10d/python_comm_hook.h>

#include <cstdlib>

#include "python/src/conversions.h"
#include "python/src/frames.h"
#include "trainer/ddp/data_parallel.h"
#include "trainer/ddp/diagnose.h"
#include "trainer/ddp/replay_scope.h"

namespace trainer::python {
namespace {

using ProcessGroupPointer = c10::intrusive_ptr<c10d::ProcessGroup>;
using WithoutGil = py::call_guard<py::gil_scoped_release>;

/// The constructor may wait for other ranks, and the destructor for a process group's threads, which may need the GIL.
template <class T, class... Arguments>
std::shared_ptr<T> make_without_gil(Arguments&&... arguments) {
  const py::gil_scoped_release released;
  return {new T(std::forward<Arguments>(arguments)...), [](T* object) {
            std::optional<py::gil_scoped_release> released_again;
            if (PyGILState_Check() != 0) released_again.emplace();
            delete object;
          }};
}

std::shared_ptr<Coordinator> make_coordinator(const ProcessGroupPointer& data, const ProcessGroupPointer& control,
                                              const c10::intrusive_ptr<c10d::Store>& store, bool store_outlives_ranks) {
  auto backends = std::make_shared<Group::Backends>();
  backends->data = data;
  backends->control = control;
  return make_without_gil<Coordinator>(backends, store, store_outlives_ranks);
}

/// `settings` is a `trainer_ddp._reducer.Settings`.
std::shared_ptr<DataParallel> make_data_parallel(const py::object& model,
                                                 const std::shared_ptr<Coordinator>& coordinator,
                                                 const py::object& settings, const py::object& script) {
  const auto flag = [&](const char* name) { return settings.attr(name).cast<bool>(); };
  DataParallelOptions options{
      .name = model.attr("name").cast<std::string>(),
      .reducer = {.bucket_cap_mb = settings.attr("bucket_cap_mb").cast<double>(),
                  .gradient_as_bucket_view = flag("gradient_as_bucket_view"),
                  .bucket_cap_mb_list = settings.attr("bucket_cap_mb_list").cast<std::vector<double>>(),
                  .batched_grad_copy = flag("batched_grad_copy")},
      .initial_sync = flag("init_sync_buffers") ? InitialSync::everything : InitialSync::parameters,
      .average_buffers = flag("average_buffers"),
      .skips_unused = flag("skip_unused"),
      .strict = flag("strict"),
      .exemptions = exemptions_of(model, settings.attr("ignore").cast<std::vector<std::string>>()),
      .stall_timeout = std::chrono::duration<double>(settings.attr("stall_timeout").cast<double>())};
  if (!flag("init_sync")) options.initial_sync = InitialSync::nothing;
  return make_without_gil<DataParallel>(view_of_facts(model), coordinator, std::move(options), hooks_of(script));
}

void set_communication_hook(DataParallel& parallel, const py::object& state, const py::object& hook) {
  const std::shared_ptr<py::tuple> both(new py::tuple(py::make_tuple(state, hook)), [](py::tuple* tuple) {
    const py::gil_scoped_acquire gil;
    delete tuple;
  });
  parallel.set_communication_hook([both] {
    const py::gil_scoped_acquire gil;
    return std::make_unique<c10d::PythonCommHook>((*both)[0], (*both)[1]);
  });
}

py::list diagnose(const py::object& model, const py::list& batches, const py::object& evaluation,
                  const std::vector<std::string>& ignore) {
  const ModelView view = view_of_facts(model);
  const Exemptions exemptions = exemptions_of(model, ignore);
  const ForwardPass evaluate = pass_of(evaluation);
  std::vector<ForwardPass> passes;
  for (const py::handle batch : batches) passes.push_back(pass_of(batch));
  std::vector<Diagnostic> found;
  {
    const py::gil_scoped_release released;
    found = diagnose_model(view, passes, evaluate, exemptions);
  }
  return to_findings(found);
}

void bind(py::module_& module) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {  // NOLINT(*-value-param): pybind11's type.
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const Error& error) {
      set_python_error(error);
    }
  });

  py::class_<Span>(module, "Span", py::module_local())
      .def(py::init([] { return Span(); }))
      .def(py::init(
          [](const py::bytes& file, int line, int column, int length) { return Span{file, line, column, length, ""}; }))
      .def_static("of_frame", &span_of_frame);

  py::class_<Coordinator, std::shared_ptr<Coordinator>>(module, "Coordinator", py::module_local())
      .def(py::init(&make_coordinator))
      .def("publish_if_idle", &Coordinator::publish_if_idle, WithoutGil())
      .def("leave", &Coordinator::leave, WithoutGil());

  py::class_<DataParallel, std::shared_ptr<DataParallel>>(module, "DataParallel", py::module_local())
      .def(py::init(&make_data_parallel))
      .def("begin_forward", &DataParallel::begin_forward, WithoutGil())
      .def(
          "end_forward",
          [](DataParallel& parallel, const std::vector<torch::Tensor>& outputs, bool synchronize, bool buffers) {
            parallel.end_forward(outputs, {synchronize, buffers});
          },
          WithoutGil())
      .def("expect_backward", &DataParallel::expect_backward)
      .def("note_update", &DataParallel::note_update, WithoutGil())
      .def("share_parameters", &DataParallel::share_parameters)
      .def("set_communication_hook", &set_communication_hook)
      .def("set_divides_by_all_ranks", &DataParallel::set_divides_by_all_ranks)
      .def("shadow_reduction", &DataParallel::shadow_reduction, WithoutGil())
      .def("finish_join", &DataParallel::finish_join, WithoutGil())
      .def("check", &DataParallel::check, WithoutGil())
      .def("close", &DataParallel::close, WithoutGil())
      .def("findings", [](const DataParallel& parallel) { return to_findings(parallel.findings()); })
      .def("steps", &DataParallel::steps);

  module.def("diagnose", &diagnose);
  module.def("is_replaying", &ReplayScope::is_active);
  // `Py_AtExit` runs at the very end of finalization. A Python `atexit` function cannot change the exit status.
  module.def("fail_at_exit", [] { Py_AtExit([] { std::_Exit(1); }); });
}

}  // namespace
}  // namespace trainer::python

PYBIND11_MODULE(_core, module) { trainer::python::bind(module); }
