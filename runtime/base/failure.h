// What the C API turns into a status and a message.
#pragma once

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>

#include "runtime/include/trampc/runtime.h"

namespace trampc::runtime {

class Failure : public std::runtime_error {
 public:
  Failure(tramp_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  tramp_status status() const { return status_; }

 private:
  tramp_status status_;
};

[[noreturn]] inline void FailWithErrno(const std::string& what) {
  throw Failure(TRAMP_SYSTEM, what + ": " + std::strerror(errno));
}

}  // namespace trampc::runtime
