#include "tests/fuzz/target.h"
#include "trainer/io/hub.h"
#include "trainer/launch/placement.h"

namespace trainer::fuzz {

// The values of environment variables.
void fuzz_target(const std::string& bytes) {
  expect(first_slurm_host(bytes).size() <= bytes.size(), "a host is a part of its list");
  setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", 1);  // So that no file is read.
  for (const char* name : {"HF_HOME", "HF_ENDPOINT", "HF_HUB_ETAG_TIMEOUT"}) setenv(name, bytes.c_str(), 1);
  std::ignore = HubSettings::from_environment();
}

}  // namespace trainer::fuzz
