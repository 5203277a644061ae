// A spec as one freestanding C header that emits its code for any inputs.
// docs/design/emitter.md says how it is made.
#pragma once

#include <string>

#include "compiler/spec/named_spec.h"

namespace trampc {

inline constexpr const char* kEmitterPrefix = "jit";

struct EmitterOptions {
  std::string prefix = kEmitterPrefix;  // Of every name, before a `_`.
  std::string frame_comment;            // A picture of the frame, as a comment of C.
};

// The spec must have code. Throws InputError for what an emitter cannot do.
std::string FormatEmitter(const NamedSpec& named, const EmitterOptions& options = {});

}  // namespace trampc
