// A spec's requirements and limits as C: a status for each, and the code that tries them.
#pragma once

#include <string>

#include "backend_x86/emitter/value_writer.h"

namespace trampc::emitter {

struct RefusalCode {
  std::string declarations;
  std::string requiring;  // A call, for before the frame is laid out.
  std::string limiting;   // Statements, for when the code is whole.
};

RefusalCode WriteRefusals(const Spec& spec, const SpecText& text, Definitions& definitions,
                          ValueWriter& values);

}  // namespace trampc::emitter
