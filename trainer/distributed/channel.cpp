#include "trainer/distributed/channel.h"

#include <sys/socket.h>

#include <array>
#include <system_error>

namespace trainer {

void to_json(Json& json, const Heartbeat& heartbeat) { json = {heartbeat.activity, heartbeat.collectives}; }

void from_json(const Json& json, Heartbeat& heartbeat) { heartbeat = {json.at(0), json.at(1)}; }

void to_json(Json& json, const Progress& progress) {
  json = {progress.task,   progress.done, progress.total,
          progress.amount, progress.unit, progress.loss ? Json(*progress.loss) : Json()};
}

void from_json(const Json& json, Progress& progress) {
  progress = {json.at(0), json.at(1), json.at(2), json.at(3), json.at(4)};
  if (json.at(5).is_number()) progress.loss = json.at(5).get<double>();
}

std::pair<Channel, Channel> Channel::make_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot open a channel to a rank");
  }
  return {Channel(ends[0]), Channel(ends[1])};
}

void Channel::send(const Message& message) const {
  const std::string line = to_text(Json::array({message.topic, message.content})) + "\n";
  for (size_t sent = 0; sent < line.size();) {
    const ssize_t count = ::send(socket_.get(), &line[sent], line.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;  // The supervisor is gone, and the kernel is ending this rank.
    if (count > 0) sent += static_cast<size_t>(count);
  }
}

std::optional<std::vector<Message>> Channel::receive() {
  std::array<char, 16384> buffer{};
  const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (count == 0 || (count < 0 && errno != EINTR)) return std::nullopt;
  if (count > 0) pending_.append(buffer.data(), static_cast<size_t>(count));

  std::vector<Message> messages;
  for (size_t end = pending_.find('\n'); end != std::string::npos; end = pending_.find('\n')) {
    const Json message = Json::parse(pending_.substr(0, end));
    messages.push_back({message.at(0).get<Topic>(), message.at(1)});
    pending_.erase(0, end + 1);
  }
  return messages;
}

}  // namespace trainer
