#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "trainer/distributed/group.h"
#include "trainer/io/files.h"
#include "trainer/io/reporter.h"

namespace trainer {

/// What a rank can tell the supervisor.
enum class Topic { heartbeat, line, diagnostic, progress, failure, success };

struct Message {
  Topic topic;
  Json content;
};

void to_json(Json& json, const Heartbeat& heartbeat);
void from_json(const Json& json, Heartbeat& heartbeat);
void to_json(Json& json, const Progress& progress);
void from_json(const Json& json, Progress& progress);

/// One end of the line between a rank and the supervisor. It is separate from the collectives, so it still works
/// when they hang.
class Channel {
 public:
  [[nodiscard]] static std::pair<Channel, Channel> make_pair();

  void send(const Message& message) const;
  /// Waits for more bytes, and returns the messages that they complete. Nothing once the other end is gone.
  [[nodiscard]] std::optional<std::vector<Message>> receive();

  [[nodiscard]] int descriptor() const { return socket_.get(); }

 private:
  explicit Channel(int socket) : socket_(socket) {}

  Descriptor socket_;
  std::string pending_;
};

}  // namespace trainer
