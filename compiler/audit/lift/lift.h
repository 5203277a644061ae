// Machine code -> the text of a spec that emits it.
#pragma once

#include <functional>
#include <string>

#include "compiler/audit/binary/stub.h"
#include "compiler/spec/spec.h"

namespace trampc::audit {

// What `lift` needs of the parser, which this room does not see. Each throws InputError.
struct Language {
  std::function<Spec(const std::string& text)> resolve;
  std::function<std::string(const std::string& text)> format;
};

// The result has been compiled, and compared with the stub. Throws InputError if no spec emits it.
std::string Lift(const Stub& stub, const Language& language);

}  // namespace trampc::audit
