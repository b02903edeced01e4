#include "trainer/launch/placement.h"

#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <limits>

#include "trainer/base/wording.h"
#include "trainer/io/files.h"
#include "trainer/launch/devices.h"

namespace trainer {
namespace {

/// A process that `torchrun` or `srun` started.
struct Launch {
  Placement placement;
  int local_rank = 0;
  bool one_process_per_machine = false;
};

/// "`A=1` and `B=2`", for the environment variables that are set.
std::string describe_variables(std::initializer_list<const char*> names) {
  std::vector<std::string> settings;
  for (const char* name : names) {
    if (const auto value = environment_variable(name)) settings.push_back(fmt::format("{}={}", name, *value));
  }
  return quote_all(settings);
}

/// The value of the first of these environment variables that is set, as a non-negative integer.
std::optional<int64_t> read_number_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const std::optional<std::string> text = environment_variable(name);
    if (!text) continue;
    int64_t number = -1;
    const std::string_view digits = *text;
    if (std::from_chars(digits.begin(), digits.end(), number).ptr == digits.end() && number >= 0) return number;
    throw Error(Code::invalid_launch, fmt::format("the variable `{}` must be a number, but is `{}`", name, *text));
  }
  return std::nullopt;
}

int read_int_variable(std::initializer_list<const char*> names, int fallback, int largest = 1'000'000) {
  const int64_t number = read_number_variable(names).value_or(fallback);
  if (number <= largest) return static_cast<int>(number);
  throw Error(Code::invalid_launch, fmt::format("{} is above {}", describe_variables(names), largest));
}

uint16_t master_port(int64_t fallback) {
  return static_cast<uint16_t>(
      read_int_variable({"MASTER_PORT"}, static_cast<int>(fallback), std::numeric_limits<uint16_t>::max()));
}

/// `srun --pty bash` gives the step's first task a shell, and programs started from it inherit the step's variables.
bool is_in_interactive_step() {
  return environment_variable("SLURM_PTY_PORT") && read_int_variable({"SLURM_PROCID"}, 0) == 0 &&
         read_number_variable({"SLURM_TASK_PID"}) != getpid() &&
         read_int_variable({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}, 1) > 1;
}

std::optional<Launch> from_torchrun() {
  const auto address = environment_variable("MASTER_ADDR");
  if (!address || !environment_variable("RANK") || read_int_variable({"WORLD_SIZE"}, 1) < 2) return std::nullopt;
  const int nodes = read_int_variable({"WORLD_SIZE"}, 1);
  const int local = read_int_variable({"LOCAL_WORLD_SIZE"}, 0);
  return Launch{{.node = read_int_variable({"RANK"}, 0),
                 .nodes = nodes,
                 .address = local == nodes ? kLoopback : *address,
                 .port = master_port(0),
                 .has_launcher = true,
                 .uses_launcher_store = environment_variable("TORCHELASTIC_USE_AGENT_STORE") == "True",
                 .nodes_on_machine = std::max(local, 1),
                 .attempt = read_int_variable({"TORCHELASTIC_RESTART_COUNT"}, 0),
                 .launcher_variables = describe_variables({"RANK", "WORLD_SIZE", "MASTER_ADDR"})},
                read_int_variable({"LOCAL_RANK"}, 0),
                local == 1};
}

std::optional<Launch> from_srun(const DistributedOptions& options) {
  // A batch script and an interactive shell have most of the variables too, but no step, or one with a special id,
  // which some versions print as a negative number.
  constexpr int64_t kFirstSpecialStep = 0xFFFFFFF0;
  for (const char* name : {"SLURM_STEP_ID", "SLURM_STEPID"}) {
    if (environment_variable(name).value_or("").starts_with('-')) return std::nullopt;
  }
  const auto step = read_number_variable({"SLURM_STEP_ID", "SLURM_STEPID"});
  const int tasks = read_int_variable({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}, 1);
  if (!step || *step >= kFirstSpecialStep || tasks < 2 || is_in_interactive_step()) return std::nullopt;

  const int machines =
      std::max(read_int_variable({"SLURM_STEP_NUM_NODES", "SLURM_NNODES", "SLURM_JOB_NUM_NODES"}, 1), 1);
  std::string hosts = environment_variable("SLURM_JOB_NODELIST").value_or(kLoopback);
  hosts = environment_variable("SLURM_STEP_NODELIST").value_or(environment_variable("SLURM_NODELIST").value_or(hosts));
  const std::string address = options.primary_address != kLoopback ? options.primary_address : first_slurm_host(hosts);
  // Below the ephemeral port range, and different for each job step.
  const int64_t own_port =
      20000 + (((read_number_variable({"SLURM_JOB_ID"}).value_or(0) % 10000 * 31) + *step) % 10000);
  return Launch{{.node = read_int_variable({"SLURM_PROCID"}, 0),
                 .nodes = tasks,
                 .address = environment_variable("MASTER_ADDR").value_or(machines == 1 ? kLoopback : address),
                 .port = master_port(options.primary_port.value_or(own_port)),
                 .has_launcher = true,
                 .nodes_on_machine = (tasks + machines - 1) / machines,
                 .launcher_variables = describe_variables(
                     {"SLURM_STEP_ID", "SLURM_STEPID", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS", "SLURM_PROCID"})},
                read_int_variable({"SLURM_LOCALID"}, 0),
                tasks == machines};
}

/// Ignores the launchers' variables if `node_rank` is given, since the user then starts each node by hand.
std::optional<Launch> find_launch(const DistributedOptions& options, std::optional<int> node_rank) {
  if (node_rank) return std::nullopt;
  std::optional<Launch> launch = from_torchrun();
  if (!launch) launch = from_srun(options);
  if (launch && (launch->placement.node >= launch->placement.nodes || launch->placement.port == 0)) {
    throw Error(Code::invalid_launch,
                fmt::format("the launcher's variables are invalid: rank {} of {}, on port {}", launch->placement.node,
                            launch->placement.nodes, launch->placement.port));
  }
  return launch;
}

std::string interactive_step_note(const std::optional<Launch>& launch) {
  if (launch || !is_in_interactive_step()) return "";
  return "This is an interactive Slurm shell (`SLURM_PTY_PORT` is set), so the step's other tasks are not waited for.";
}

/// Slurm may make only one GPU visible to each process, which then has the id 0.
torch::Device launched_device(int64_t id, const Place& place) {
  return device_for(id > 0 && count_gpus() == 1 && environment_variable("SLURM_LOCALID") ? 0 : id, place);
}

void check_node_rank(int node, const Place& place, int64_t nodes) {
  if (node < nodes) return;
  throw Error(place
                  .diagnose(Code::invalid_launch,
                            fmt::format("`--node-rank` is {}, but the job has {}", node, counted(nodes, "node")))
                  .with_help("node ranks start at 0, and must be below `distributed.num_nodes`"));
}

}  // namespace

Placement place_ranks(const DistributedOptions& options, std::optional<int> node_rank) {
  const std::vector<int64_t>& ids = options.cuda_devices;
  const Place list = options.place / "cuda_devices";
  const std::optional<Launch> launch = find_launch(options, node_rank);
  Placement placement = launch ? launch->placement
                               : Placement{.node = node_rank.value_or(0),
                                           .nodes = static_cast<int>(options.num_nodes),
                                           .address = options.primary_address,
                                           .port = static_cast<uint16_t>(options.primary_port.value_or(0))};
  placement.remark = interactive_step_note(launch);
  placement.gloo_only = options.backend == "gloo";
  if (launch && !launch->one_process_per_machine) {
    const auto index = static_cast<size_t>(ids.front() < 0 ? 0 : launch->local_rank);
    if (index >= ids.size()) {
      throw Error(
          list.diagnose(Code::invalid_launch,
                        fmt::format("the launcher starts more processes on this machine than the {} in this list",
                                    counted(std::ssize(ids), "GPU"))));
    }
    placement.devices = {launched_device(ids[index], list / index)};
    return placement;
  }
  check_node_rank(placement.node, options.place / "num_nodes", placement.nodes);
  if (placement.nodes > 1 && placement.port == 0) {
    throw Error(
        (options.place / "num_nodes")
            .diagnose(Code::missing_key, "several nodes need `primary_port`, unless `torchrun` or `srun` starts them"));
  }
  for (const int64_t id : ids) placement.devices.push_back(device_for(id, list / placement.devices.size()));
  return placement;
}

Placement place_one_rank(std::optional<int64_t> cuda_device, const Place& place, std::optional<int> node_rank) {
  check_node_rank(node_rank.value_or(0), place.root(), 1);
  const int64_t id = cuda_device ? *cuda_device : std::min<int64_t>(count_gpus() - 1, 0);
  const std::optional<Launch> launch = find_launch({}, node_rank);
  Placement placement = launch ? launch->placement : Placement();
  placement.remark = interactive_step_note(launch);
  placement.devices = {launch && id >= 0 ? launched_device(id + launch->local_rank, place) : device_for(id, place)};
  return placement;
}

std::string first_slurm_host(const std::string& list) {
  std::string host;
  for (size_t at = 0; at < list.size() && list[at] != ','; ++at) {
    if (list[at] != '[') {
      host += list[at];
      continue;
    }
    host += list.substr(at + 1, list.find_first_of("-,]", at) - at - 1);
    at = std::min(list.find(']', at), list.size());
  }
  return host;
}

}  // namespace trainer
