#include "trainer/report/event_file.h"

#include "tests/support/event_reader.h"
#include "tests/support/process.h"
#include "tests/support/recorded.h"

namespace trainer::test {
namespace {

/// Returns the file, which lies in `log`/run.
Path write_sample_events(const Path& log) {
  EventFile events(log / "run");
  events.add("loss", 0, 2.5);
  events.add("loss", 300, -0.125);
  events.flush();
  events.add("layer/" + std::string(130, 'w'), 5'000'000'000, 64);
  // All numbers, the buckets' limits too, are exact in the float32 that is recorded.
  events.add("weights", 7, Histogram{.least = -1, .most = 2, .sum = 3.5, .sum_of_squares = 9.25, .counts = {1, 4}});
  events.flush();
  return std::filesystem::directory_iterator(log / "run")->path();
}

}  // namespace

TEST_CASE("an event file holds what TensorBoard read in the recorded one") {
  const Json expected = json_in(recorded("tensorboard/events.json"));
  REQUIRE(expected.at("run").size() == 3);
  // This ties the tests' own reader to TensorBoard's.
  check_close(read_events(recorded("tensorboard/log")), expected, 0);
  const Scratch scratch;
  write_sample_events(scratch.path());
  check_close(read_events(scratch.path()), expected, 0);
}

TEST_CASE("TensorBoard reads an event file as the tests' own reader does", "[live][records]") {
  const Scratch scratch;
  const Path file = write_sample_events(scratch / "log");
  run_tensorboard("read_events.py", {scratch / "log", scratch / "events"});
  const Json expected = json_in(scratch / "events");
  check_close(read_events(scratch / "log"), expected, 0);
  record("tensorboard/events.json", expected);
  record_copy("tensorboard/log/run/events.out.tfevents", file);
}

}  // namespace trainer::test
