// Several ranks on GPUs, as far as one card allows. Each check also runs on the CPU, which tests the check itself.

#include <fmt/format.h>

#include "tests/support/gpus.h"
#include "tests/support/paths.h"
#include "tests/support/runs.h"
#include "trainer/launch/sockets.h"

namespace trainer::test {
namespace {

/// Two nodes of one rank each, on one device. NCCL refuses to share a GPU only within a host, and `NCCL_HOSTID` makes
/// the nodes two hosts, which talk over sockets.
class SharedDevice : public Workspace {
 public:
  explicit SharedDevice(int device = -1) : device_(device) {
    std::filesystem::create_directory_symlink(Path(kSourceFolder) / "configs", path() / "configs");
  }

  Run on_two_nodes(const std::string& config, const std::string& overrides = "", int status = 0) {
    const std::string block = fmt::format(
        "{{distributed: {{cuda_devices: [{}], num_nodes: 2, primary_port: {}, timeout: 90}}, "
        "'trainer.use_amp': false}}",
        device_, Listener(true, 0).port);
    const std::string folder = fmt::format("nodes{}", ++jobs_);
    const auto start = [&](const std::string& node) {
      const ScopedVariable host("NCCL_HOSTID", "host" + node);
      return Process(command({"train", config + ".jsonnet", "-s", folder, "--node-rank", node, "-o", block, "-o",
                              "{" + overrides + "}"}),
                     path());
    };
    Process first = start("0");
    Process second = start("1");
    Run result{first.wait(), path() / folder};
    INFO(config << " " << overrides << "\n" << result.err);
    REQUIRE(result.status == status);
    CHECK(second.wait().status == status);
    return result;
  }

  Run on_one_rank(const std::string& config, const std::string& overrides = "") {
    return train(config, fmt::format("{} distributed: null, 'trainer.cuda_device': {}, 'trainer.use_amp': false, "
                                     "'trainer.num_gradient_accumulation_steps': 2",
                                     overrides, device_));
  }

  void check_equality() {
    const Run alone = on_one_rank("bert");
    check_same_result(alone, on_two_nodes("bert"));
    check_same_result(alone, on_two_nodes("bert", "'distributed.shard_optimizer': true"));
  }

  void check_16_bits() {
    const double exact = on_one_rank("bert").metrics().at("training_loss");
    for (const char* option :
         {"'distributed.gradient_compression': 'fp16'", "'distributed.gradient_compression': 'bf16'",
          "'trainer.use_amp': true, 'trainer.amp_dtype': 'float16'"}) {
      CHECK_THAT(on_two_nodes("bert", option).metrics().at("training_loss").get<double>(), WithinRel(exact, 0.05));
    }
  }

  void check_gallery() {
    const std::string brief = "'trainer.num_epochs': 2";
    const auto codes = [&](const std::string& config, int status = 0) {
      return codes_of(on_two_nodes("configs/gallery/" + config, brief, status).diagnostics());
    };
    CHECK(codes("unused_pooler") == Strings{"unused-pretrained"});
    CHECK(codes("leftover_layer") == Strings{"unused-parameters"});
    CHECK(codes("detached_decoder", 3) == Strings{"disconnected-parameters"});
    CHECK(codes("gan").empty());
    CHECK(codes("batchnorm_twice") == Strings{"stateful-forward"});
  }

 private:
  int device_;
  int jobs_ = 0;
  ScopedVariable interface_{"NCCL_SOCKET_IFNAME", "lo"};
  ScopedVariable no_infiniband_{"NCCL_IB_DISABLE", "1"};
};

struct SharedCard : WithGpus, SharedDevice {  // NOLINT(misc-multiple-inheritance)
  SharedCard() : SharedDevice(0) {}
};

struct TwoCards : WithGpus, Workspace {  // NOLINT(misc-multiple-inheritance)
  TwoCards() : WithGpus(2) {}
};

}  // namespace

TEST_CASE_METHOD(SharedDevice, "two nodes on the CPU equal one rank") { check_equality(); }
TEST_CASE_METHOD(SharedDevice, "two nodes on the CPU train in 16 bits", "[slow]") { check_16_bits(); }
TEST_CASE_METHOD(SharedDevice, "the gallery is diagnosed on two nodes on the CPU", "[slow]") { check_gallery(); }

TEST_CASE_METHOD(SharedCard, "two NCCL ranks on one card equal one rank", "[nccl]") { check_equality(); }
TEST_CASE_METHOD(SharedCard, "two NCCL ranks on one card train in 16 bits", "[nccl]") { check_16_bits(); }
TEST_CASE_METHOD(SharedCard, "the gallery is diagnosed on two NCCL ranks on one card", "[nccl]") { check_gallery(); }

TEST_CASE_METHOD(SharedCard, "NCCL's refusal of a shared card is reported with its fix", "[nccl]") {
  const std::string block =
      fmt::format("{{distributed: {{cuda_devices: [0], num_nodes: 2, primary_port: {}}}}}", Listener(true, 0).port);
  Process first(command({"train", "words.jsonnet", "-s", "run", "--node-rank", "0", "-o", block}), path());
  const Process second(command({"train", "words.jsonnet", "-s", "run", "--node-rank", "1", "-o", block}), path());
  CHECK_THAT(first.wait().err, ContainsSubstring("communication-failed") && ContainsSubstring("a GPU of its own"));
}

TEST_CASE_METHOD(SharedCard, "two Gloo ranks on one card equal one rank, and pass `doctor`", "[gpu]") {
  check_same_result(on_one_rank("bert"), train("bert", "distributed: {cuda_devices: [0, 0], backend: 'gloo'}"));
  const Outcome doctor = run({"doctor", "--cuda-devices", "0,0", "--backend", "gloo"});
  INFO(doctor.out << doctor.err);
  CHECK(doctor.status == 0);
}

TEST_CASE_METHOD(TwoCards, "two GPUs equal one", "[nccl]") {
  check_same_result(train("bert", "'trainer.cuda_device': 0, 'trainer.num_gradient_accumulation_steps': 2"),
                    train("bert", "'distributed.cuda_devices': [0, 1]"));
}

}  // namespace trainer::test
