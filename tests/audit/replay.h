// Runs a kernel's captured trampoline for real, between stand-ins at the distances that its calls
// have. It shares nothing with the audit, and knows the kernel's ABI by heart.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>

namespace trampc::testing {

// Values of 16 bytes have had several ABIs.
bool CanReplay(const nlohmann::json& capture);

// A hash of all that the hooks, the body and the caller get to see, with each program turned away
// and each verdict given in turn. Nothing if the code crashes or hangs. It runs in a child process.
std::optional<uint64_t> Replay(const nlohmann::json& capture, std::span<const uint8_t> code);

}  // namespace trampc::testing
