// The frame as C: a struct of its slots, and the function that fills it in.
#pragma once

#include <string>

#include "backend_x86/emitter/value_writer.h"

namespace trampc::emitter {

struct FrameCode {
  std::string declarations;
  std::string laying_out;  // A call, which fills `j->frame`.
  std::string offset_functions;
};

FrameCode WriteFrame(const Spec& spec, const SpecText& text, Definitions& definitions,
                     ValueWriter& values);

}  // namespace trampc::emitter
