#pragma once

#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "trainer/base/reporter.h"
#include "trainer/distributed/group.h"
#include "trainer/io/files.h"

namespace trainer {

enum class Topic {
  // From a rank. Its supervisor forwards these to node 0.
  heartbeat,
  line,
  diagnostic,
  progress,
  result,
  lost_peer,  ///< The `failure` that follows came from a collective.
  failure,
  interruption,
  success,
  // From a node, about a rank.
  death,
  stack,
  // Between the nodes.
  hello,
  ready,
  ping,
  start,
  stop,
  trace,
  restart,
  end,
};

struct Message {
  Topic topic;
  Json content = {};
  int rank = -1;
};

void to_json(Json& json, const Heartbeat& heartbeat);
void from_json(const Json& json, Heartbeat& heartbeat);
void to_json(Json& json, const Progress& progress);
void from_json(const Json& json, Progress& progress);

/// One end of the connection between a rank and its supervisor, or between two supervisors. It is separate from the
/// collectives, so it still works when they hang.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
  [[nodiscard]] static std::pair<Channel, Channel> make_pair();

  /// Ignores errors: the next `receive` detects a broken connection.
  void send(const Message& message) const;
  /// The next message that has arrived. It does not block.
  [[nodiscard]] std::optional<Message> receive();
  /// Whether the other end is gone or does not follow the protocol, and all of its messages have been received.
  [[nodiscard]] bool is_closed() const { return !cause_.empty() && arrived_.empty(); }
  /// Why the channel is closed.
  [[nodiscard]] const std::string& cause() const { return cause_; }

  [[nodiscard]] int descriptor() const { return socket_.get(); }

 private:
  void read_more();

  Descriptor socket_;
  std::string pending_;
  std::deque<Message> arrived_;
  std::string cause_;
};

}  // namespace trainer
