#include "trainer/launch/channel.h"

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <system_error>

#include "trainer/io/text_file.h"

namespace trainer {

void to_json(Json& json, const Heartbeat& heartbeat) {
  json = {heartbeat.activity, heartbeat.collectives, heartbeat.step, heartbeat.in_step};
}

void from_json(const Json& json, Heartbeat& heartbeat) { heartbeat = {json.at(0), json.at(1), json.at(2), json.at(3)}; }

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
  return {Channel(Descriptor(ends[0])), Channel(Descriptor(ends[1]))};
}

void Channel::send(const Message& message) const {
  const std::string line =
      to_text({{"topic", message.topic}, {"content", message.content}, {"rank", message.rank}}) + "\n";
  for (size_t sent = 0; sent < line.size();) {
    const ssize_t count = ::send(socket_.get(), &line[sent], line.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    if (count > 0) sent += static_cast<size_t>(count);
  }
}

std::optional<Message> Channel::receive() {
  if (arrived_.empty() && cause_.empty()) read_more();
  if (arrived_.empty()) return std::nullopt;
  Message message = std::move(arrived_.front());
  arrived_.pop_front();
  return message;
}

void Channel::read_more() {
  std::array<char, 16384> buffer{};
  const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count == 0) cause_ = "it closed the connection";
  if (count < 0 && errno != EINTR && errno != EAGAIN) cause_ = std::strerror(errno);
  for (const char byte : std::string_view(buffer.data(), static_cast<size_t>(std::max<ssize_t>(count, 0)))) {
    if (byte != '\n') {
      pending_ += byte;
      continue;
    }
    try {
      const Json fields = parse_json_object(std::exchange(pending_, {}), Code::internal_error, "");
      arrived_.push_back({fields.at("topic").get<Topic>(), fields.at("content"), fields.at("rank")});
    } catch (const std::exception&) {
      cause_ = "it sent a message that is not in trainer's protocol";
      return;
    }
  }
}

}  // namespace trainer
