#include "plugins/python/environment.h"

#include <ATen/Context.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <torch/version.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "registry/regex.h"
#include "trainer/base/json_codec.h"
#include "trainer/base/wording.h"
#include "trainer/io/text_file.h"

namespace trainer::python {
namespace {

constexpr const char* kChooseAnother =
    "`scripts/python-environment` sets up a compatible Python; `TRAINER_PYTHON` selects the interpreter";

Path library_with(const void* symbol) {
  Dl_info library{};
  dladdr(symbol, &library);
  return library.dli_fname;
}

Diagnostic unusable_python(std::string message) {
  return Diagnostic(Code::invalid_plugin, std::move(message)).with_help(kChooseAnother);
}

std::string output_of(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  const Descriptor reading(ends[0]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  std::vector<char*> arguments;
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (failure != 0) {
    throw Error(unusable_python(fmt::format("`{}` cannot be run: {}", command[0], std::strerror(failure))));
  }
  std::string output;
  while (read_some(reading, command[0], output)) continue;
  waitpid(child, nullptr, 0);
  return output;
}

/// What `trainer_host/environment.py` prints.
Json query_python(const std::vector<std::string>& packages) {
  const std::string python = environment_variable("TRAINER_PYTHON").value_or("python3");
  std::vector<std::string> command = {python, host_folder() / "trainer_host" / "environment.py"};
  command.insert(command.end(), packages.begin(), packages.end());
  const Json facts = try_parse_json(split(trimmed(output_of(command)), '\n').back());
  if (!facts.is_object()) throw Error(unusable_python(fmt::format("`{}` is not a working Python 3", python)));
  return facts;
}

/// "2.14.1 for CUDA 13"
std::string build_name(const std::string& version, const std::string& cuda) {
  static const Regex release(R"(^\d+\.\d+\.\d+)");
  const std::vector<std::string> number = release.captures(version);
  return fmt::format("{} for {}", number.empty() ? version : number.front(),
                     cuda.empty() ? "the CPU" : "CUDA " + cuda.substr(0, cuda.find('.')));
}

/// Python's `torch` will use the libtorch that this process has already loaded, so the two builds must match.
void check_torch(const Json& torch, const std::string& python) {
  if (torch.is_null()) throw Error(unusable_python(fmt::format("`{}` has no PyTorch", python)));
  const auto& cuda = at::detail::getCUDAHooks();
  const std::string ours =
      build_name(TORCH_VERSION, cuda.hasCUDART() ? std::to_string(cuda.versionCUDART() / 1000) : "");
  const std::string theirs = build_name(torch.at("version"), torch.at("cuda"));
  if (theirs == ours) return;
  Diagnostic error =
      unusable_python(fmt::format("`{}` has PyTorch {}, but trainer has libtorch {}", python, theirs, ours));
  throw Error(
      error.with_note("a process can load only one libtorch")
          .with_note(fmt::format("trainer can also be built against that PyTorch, in `{}`; see docs/building.md",
                                 Path(torch.at("libraries").get<std::string>()).parent_path().string())));
}

Environment check_environment() {
  const Json facts = query_python({});
  Environment found{facts.at("executable"), facts.at("version"), facts.at("library")};
  if (facts.at("is_supported") == false) {
    throw Error(unusable_python(
        fmt::format("`{}` is Python {}, but 3.10 or later is needed", found.executable, found.version)));
  }
  check_torch(facts.at("torch"), found.executable);
  if (found.library.empty()) {
    throw Error(unusable_python(fmt::format("`{}` has no shared library, so it cannot be embedded", found.executable))
                    .with_note("Debian and Ubuntu have it in the package `libpython3-dev`"));
  }
  return found;
}

}  // namespace

Path host_folder() {
  return std::filesystem::absolute(library_with(reinterpret_cast<const void*>(&library_with))).replace_extension();
}

const Environment& checked_environment() {
  static const Environment environment = check_environment();
  return environment;
}

std::optional<std::string> find_obstacle(const std::string& package) {
  if (package.empty() || package.starts_with('.')) return "it is not the name of a Python package either";
  try {
    const Json facts = query_python({package});
    if (facts.at("missing").empty()) return std::nullopt;
    return fmt::format("`{}` cannot find a Python package of that name either, installed or in the working folder",
                       facts.at("executable").get<std::string>());
  } catch (const Error& error) {
    return "it cannot be looked up as a Python package: " + error.diagnostics().front().message;
  }
}

}  // namespace trainer::python
