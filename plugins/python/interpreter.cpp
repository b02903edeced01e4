#include "plugins/python/interpreter.h"

#include <c10/util/ScopeExit.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <pthread.h>

#include <csignal>
#include <cstdlib>

#include "plugins/python/environment.h"
#include "trainer/base/json_codec.h"
#include "trainer/diagnosis/call_site.h"

namespace trainer::python {
namespace {

/// The few functions of CPython that are needed. They are looked up at run time, so one build serves every version.
class CPython {
  void* library_;

  template <class Signature>
  Signature* find(const char* name) const {
    void* function = dlsym(library_, name);
    if (function == nullptr) throw Error(Code::invalid_plugin, fmt::format("this Python has no `{}`", name));
    return reinterpret_cast<Signature*>(function);
  }

 public:
  struct PyObject;

  explicit CPython(void* library) : library_(library) {}

  wchar_t* (*decode_locale)(const char*, size_t*) = find<wchar_t*(const char*, size_t*)>("Py_DecodeLocale");
  void (*set_program_name)(const wchar_t*) = find<void(const wchar_t*)>("Py_SetProgramName");
  void (*initialize)(int) = find<void(int)>("Py_InitializeEx");
  void* (*save_thread)() = find<void*()>("PyEval_SaveThread");
  int (*acquire_gil)() = find<int()>("PyGILState_Ensure");
  void (*release_gil)(int) = find<void(int)>("PyGILState_Release");
  int (*has_gil)() = find<int()>("PyGILState_Check");
  void (*before_fork)() = find<void()>("PyOS_BeforeFork");
  void (*after_fork_in_parent)() = find<void()>("PyOS_AfterFork_Parent");
  void (*after_fork_in_child)() = find<void()>("PyOS_AfterFork_Child");
  PyObject* (*import_module)(const char*) = find<PyObject*(const char*)>("PyImport_ImportModule");
  PyObject* (*system_object)(const char*) = find<PyObject*(const char*)>("PySys_GetObject");
  PyObject* (*decode_path)(const char*) = find<PyObject*(const char*)>("PyUnicode_DecodeFSDefault");
  int (*append)(PyObject*, PyObject*) = find<int(PyObject*, PyObject*)>("PyList_Append");
  PyObject* (*call_method)(PyObject*, const char*, const char*,
                           ...) = find<PyObject*(PyObject*, const char*, const char*, ...)>("PyObject_CallMethod");
  char* (*text_of_bytes)(PyObject*) = find<char*(PyObject*)>("PyBytes_AsString");
  void (*decref)(PyObject*) = find<void(PyObject*)>("Py_DecRef");
  PyObject* (*pending_error)() = find<PyObject*()>("PyErr_Occurred");
  void (*print_error)() = find<void()>("PyErr_Print");
};

class Interpreter {
 public:
  static const Interpreter& get() {
    static const Interpreter interpreter(checked_environment());
    return interpreter;
  }

  [[nodiscard]] Json call(const Json& request) const {
    const std::string text = request.dump(-1, ' ', false, Json::error_handler_t::replace);
    const int state = api_.acquire_gil();
    const auto release_on_exit = c10::make_scope_exit([&] { api_.release_gil(state); });
    if (api_.pending_error() != nullptr) api_.print_error();  // It goes to the rank's log, and to `sys.last_value`.
    CPython::PyObject* reply = api_.call_method(bridge_, "call", "y", text.c_str());
    if (reply == nullptr) {
      api_.print_error();
      throw Error(Code::internal_error, "the call into Python failed");
    }
    const auto free_reply = c10::make_scope_exit([&] { api_.decref(reply); });
    return parse_json(api_.text_of_bytes(reply));
  }

 private:
  explicit Interpreter(const Environment& environment) : api_(open_library(environment.library)) {
    set_defaults();
    api_.set_program_name(api_.decode_locale(environment.executable.c_str(), nullptr));
    // Importing `signal` installs Python's SIGINT handler, which acts only when Python code runs, so restore ours.
    struct sigaction interrupt{};
    sigaction(SIGINT, nullptr, &interrupt);
    api_.initialize(/*install_signal_handlers=*/0);
    api_.import_module("signal");
    sigaction(SIGINT, &interrupt, nullptr);

    api_.append(api_.system_object("path"), api_.decode_path(host_folder().c_str()));
    bridge_ = api_.import_module("trainer_host.bridge");
    if (bridge_ == nullptr) api_.print_error();
    api_.save_thread();  // Autograd refuses to run while its caller holds the GIL.
    if (bridge_ == nullptr) {
      throw Error(Diagnostic(Code::invalid_plugin,
                             fmt::format("`{}` cannot import PyTorch and NumPy inside trainer", environment.executable))
                      .with_note("Python's own message is above"));
    }
    pthread_atfork(
        &before_fork, [] { after_fork(get().api_.after_fork_in_parent); },
        [] { after_fork(get().api_.after_fork_in_child); });
  }

  /// Uses `RTLD_GLOBAL`, since extension modules expect Python's symbols in the process.
  static void* open_library(const std::string& file) {
    void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL);
    if (library != nullptr) return library;
    throw Error(Diagnostic(Code::invalid_plugin, fmt::format("`{}` cannot be loaded", file)).with_note(dlerror()));
  }

  static void set_defaults() {
    setenv("PYTHONHASHSEED", "0", /*replace=*/0);  // The order of a set is then the same in a resumed run.
    setenv("PYTHONUNBUFFERED", "1", 0);
    setenv("PYTORCH_NVML_BASED_CUDA_CHECK", "1", 0);  // `torch.cuda.is_available()` then does not initialize CUDA.
    setenv("TOKENIZERS_PARALLELISM", "false", 0);
    setenv("TQDM_DISABLE", "1", 0);
  }

  /// When Python itself forks, it holds the GIL and runs its own fork hooks.
  static void before_fork() {
    const CPython& api = get().api_;
    if (api.has_gil() != 0) return;
    gil_before_fork = api.acquire_gil();
    api.before_fork();
  }

  static void after_fork(void (*finish)()) {
    const std::optional<int> state = std::exchange(gil_before_fork, std::nullopt);
    if (!state) return;
    finish();
    get().api_.release_gil(*state);
  }

  static inline thread_local std::optional<int> gil_before_fork;
  CPython api_;
  CPython::PyObject* bridge_ = nullptr;
};

Code code_named(const std::string& name) {
  const std::vector<Code> codes = all_codes();
  return *std::ranges::find_if(codes, [&](Code code) { return name_of(code) == name; });
}

Json send(const Json& target, const char* name, const std::vector<Json>& arguments,
          const std::vector<Object>& objects) {
  Json handles = Json::array();
  for (const Object& object : objects) handles.push_back(object.handle());
  Json reply = Interpreter::get().call(Json::array({target, name, handles, arguments}));
  if (reply.contains("result")) return std::move(reply.at("result"));
  const Json& error = reply.at("error");
  if (!error.contains("code")) throw PythonError(error);
  throw Error(Diagnostic(code_named(error.at("code")), error.at("message")).with_help(error.at("help")));
}

std::string headline_of(const std::string& message) { return message.substr(0, message.find('\n')); }

}  // namespace

PythonError::PythonError(const Json& error)
    : std::runtime_error(headline_of(error.at("message"))), error_(std::make_shared<const Json>(error)) {}

void PythonError::add_frames(Diagnostic& diagnostic) const {
  point_at(span_from_json(error_->at("span")), diagnostic);
  for (const Json& note : error_->at("notes")) diagnostic.with_note(note);
}

Object::Object(const Json& handle)
    : handle_(new int64_t(handle.get<int64_t>()), [](const int64_t* held) {
        std::ignore = Interpreter::get().call(Json::array({*held, "release", Json::array(), Json::array()}));
        delete held;
      }) {}

Json Object::call(const char* method, const std::vector<Json>& arguments, const std::vector<Object>& objects) const {
  return send(handle(), method, arguments, objects);
}

Json call_host(const char* module, const char* function, const std::vector<Json>& arguments,
               const std::vector<Object>& objects) {
  return send(module, function, arguments, objects);
}

torch::Tensor tensor_from(const Json& address) {
  auto* tensor = reinterpret_cast<c10::TensorImpl*>(address.get<uintptr_t>());  // NOLINT(performance-no-int-to-ptr)
  return torch::Tensor(c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::reclaim_copy(tensor));
}

Json address_of(const torch::Tensor& tensor) { return reinterpret_cast<uintptr_t>(tensor.unsafeGetTensorImpl()); }

std::optional<PythonError> take_pending_error() {
  const Json error = call_host("errors", "take_printed_error");
  return error.is_null() ? std::nullopt : std::optional<PythonError>(std::in_place, error);
}

}  // namespace trainer::python
