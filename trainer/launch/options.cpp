#include "trainer/launch/options.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/launch/half_types.h"

namespace trainer {
namespace {

constexpr const char* kFindUnused = "find_unused_parameters";

}  // namespace

void DistributedOptions::Accelerator::describe(Fields& field) {
  field("type", type, "PyTorch's data parallelism.").one_of({"torch"}).unsupported({"fairscale_fsdp"});
  field(kFindUnused, find_unused_parameters, "The same as `distributed.find_unused_parameters`.");
}

void DistributedOptions::describe(Fields& field) {
  constexpr double kMaxTimeout = 1e6;  // Below the process groups' own timeout.
  field("cuda_devices", cuda_devices, "A GPU id for each rank, or -1 for each rank on the CPU.")
      .required()
      .not_empty()
      .at_least(-1);
  field("backend", backend, "By default NCCL on GPUs, and Gloo on the CPU. Gloo lets ranks share a GPU.")
      .one_of({"nccl", "gloo"});
  field(kFindUnused, find_unused_parameters,
        "True by default. If false, a batch that leaves a parameter without a gradient is an error.");
  field("ddp_accelerator", ddp_accelerator, "AllenNLP's spelling of `find_unused_parameters`.");
  field("broadcast_buffers", broadcast_buffers, "Broadcasts rank 0's buffers to all ranks after each step.");
  field("average_buffers", average_buffers,
        "Averages the buffers over the ranks instead of broadcasting them. Integer buffers stay rank 0's.");
  field("bucket_cap_mb", bucket_cap_mb, "How many MiB of gradients are reduced at once.").above(0).at_most(1e6);
  field("gradient_as_bucket_view", gradient_as_bucket_view,
        "Keeps gradients in the buckets, which saves a copy of them.");
  field("gradient_compression", gradient_compression, "Sends the gradients in 16 bits, which halves the traffic.")
      .one_of(half_type_names());
  field("shard_optimizer", shard_optimizer,
        "Each rank keeps the optimizer's state for its share of the parameters. The result is the same.");
  field("check_replicas_every", check_replicas_every, "The steps between comparisons of the ranks' weights.")
      .at_least(1);
  field("timeout", timeout, "The seconds without progress after which the job stops.").above(0).at_most(kMaxTimeout);
  field("max_restarts", max_restarts,
        "How many times the ranks may restart from the last checkpoint after one has died or stalled.")
      .at_least(0);
  field("num_nodes", num_nodes,
        "The number of machines. Each runs `cuda_devices`, and is started with its own `--node-rank`.")
      .at_least(1)
      .at_most(1e6);
  field("primary_address", primary_address, "The host name or IPv4 address at which the other nodes reach node 0.")
      .not_empty();
  field("primary_port", primary_port, "The port on which node 0 listens for the other nodes.")
      .at_least(1)
      .at_most(65535);
}

void DistributedOptions::check() const {
  const Place devices = place / "cuda_devices";
  for (auto id = cuda_devices.begin(); id != cuda_devices.end() && devices.is_valid(); ++id) {
    const Place item = devices / static_cast<size_t>(id - cuda_devices.begin());
    if ((*id < 0) != (cuda_devices.front() < 0)) {
      place.report(item.diagnose(Code::conflicting_options, "the ranks must be all on GPUs or all on the CPU"));
    } else if (*id >= 0 && backend != "gloo" && std::find(cuda_devices.begin(), id, *id) != id) {
      place.report(item.diagnose(Code::conflicting_options,
                                 fmt::format("GPU {} is named twice, and under NCCL ranks cannot share one", *id))
                       .with_help(place.path().empty() ? "" : "`backend: 'gloo'` lets them"));
    }
  }
  if (backend == "nccl" && devices.is_valid() && !cuda_devices.empty() && cuda_devices.front() < 0) {
    place.report((place / "backend")
                     .diagnose(Code::conflicting_options, "NCCL needs GPUs, and the ranks are on the CPU")
                     .with_help("leave `backend` out, so that it follows the devices"));
  }
  if (average_buffers && !broadcast_buffers) {
    place.report(
        (place / "average_buffers")
            .diagnose(Code::conflicting_options, "`broadcast_buffers` is false, so each rank keeps its own buffers")
            .with_help("keep one of the two"));
  }
  const std::optional<bool> nested = ddp_accelerator ? ddp_accelerator->find_unused_parameters : std::nullopt;
  if (nested && find_unused_parameters && nested != find_unused_parameters) {
    place.report((place / kFindUnused)
                     .diagnose(Code::conflicting_options,
                               fmt::format("this contradicts `{}`", (place / "ddp_accelerator" / kFindUnused).path()))
                     .with_help("keep one of the two"));
  }
}

std::optional<Place> DistributedOptions::find_unused_turned_off() const {
  if (find_unused_parameters == false) return place / kFindUnused;
  if (ddp_accelerator && ddp_accelerator->find_unused_parameters == false) {
    return place / "ddp_accelerator" / kFindUnused;
  }
  return std::nullopt;
}

}  // namespace trainer
