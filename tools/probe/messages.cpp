// A message is its topic, a byte that counts its fields, and the fields, each ended by a NUL.
#include "messages.hpp"

#include <array>
#include <cstdio>

namespace cushim::probe {
namespace {

/// Removes the first message from the bytes, if all of it has come.
std::optional<Message> take_message(std::string& bytes) {
    if (bytes.size() < 2) {
        return std::nullopt;
    }
    Message message{static_cast<Topic>(bytes[0])};
    std::size_t start = 2;
    while (message.fields.size() < static_cast<unsigned char>(bytes[1])) {
        const std::size_t end = bytes.find('\0', start);
        if (end == std::string::npos) {
            return std::nullopt;
        }
        message.fields.push_back(bytes.substr(start, end - start));
        start = end + 1;
    }
    bytes.erase(0, start);
    return message;
}

std::string seconds_text(std::chrono::duration<double> time) {
    std::array<char, 32> text{};
    (void)std::snprintf(text.data(), text.size(), "%g s", time.count());
    return text.data();
}

} // namespace

void send(const Message& message) {
    std::string bytes{static_cast<char>(message.topic), static_cast<char>(message.fields.size())};
    for (const std::string& field : message.fields) {
        bytes.append(field, 0, field.find('\0')).push_back('\0');
    }
    platform::Worker::send(bytes);
}

std::optional<detail::LostCall> supervise(const std::string& task, const Options& options,
                                          const std::function<void(const Message&)>& on_message) {
    using Clock = std::chrono::steady_clock;
    platform::Worker worker{task};
    const auto start = Clock::now();
    detail::LostCall lost_call;
    std::string bytes;
    for (;;) {
        // Time is up only if the child has nothing more to say: the probe itself may have been stopped or blocked.
        const bool late = Clock::now() - start >= options.timeout;
        const std::size_t before = bytes.size();
        if (!worker.receive(bytes, std::chrono::milliseconds{late ? 0 : 20})) {
            lost_call.kind = detail::LostCall::Kind::crashed;
            lost_call.detail = worker.ending();
            return lost_call;
        }
        if (late && bytes.size() == before) {
            lost_call.kind = detail::LostCall::Kind::hung;
            lost_call.detail = seconds_text(options.timeout);
            return lost_call;
        }
        while (const auto message = take_message(bytes)) {
            if (message->topic == Topic::done) {
                return std::nullopt;
            }
            if (message->topic == Topic::entering) {
                lost_call.call = message->text(0);
                lost_call.path = message->text(1);
            }
            on_message(*message);
        }
    }
}

} // namespace cushim::probe
