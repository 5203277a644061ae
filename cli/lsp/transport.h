// The protocol's framing: headers, a blank line, then Content-Length bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace trampc::lsp {

// Its methods throw UsageError: once the framing is lost, no later message can be found.
class Transport {
 public:
  static constexpr size_t kMessageBytes = 16 << 20;

  Transport(int input, int output) : input_(input), output_(output) {}

  int input() const { return input_; }
  // Waits for more input. False at its end.
  bool Receive();
  // The next message, if all of it has been received.
  std::optional<std::string> Next();
  void Send(std::string_view message) const;

 private:
  void Skip();

  size_t to_skip_ = 0;  // What is left of a message that is too long.
  int input_;
  int output_;
  std::string received_;
};

}  // namespace trampc::lsp
