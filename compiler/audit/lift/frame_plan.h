// The places that a stub touches -> the slots of a frame.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/audit/lift/names.h"
#include "compiler/audit/lift/stack_trace.h"

namespace trampc::audit {

struct PlannedSlot {
  int64_t offset = 0;  // Within its part.
  int64_t size = 0;
  int64_t element = 8;  // Its size.
  bool is_dynamic = false;
  bool is_used = false;
  std::string name;

  int64_t end() const { return offset + size; }
  bool is_array() const { return is_dynamic || size != element; }
};

class FramePlan {
 public:
  FramePlan(const StackTrace& trace, Names& names);

  // Empty if the stub touches no place of the stack.
  std::string Declaration() const;

  struct Place {
    std::string text;   // A slot, or an element of one.
    int64_t width = 0;  // What that insists on; 0 if it takes the instruction's.
  };
  // For an access of that many bytes, or 0 for the address. Nothing if no slot or element starts
  // there.
  std::optional<Place> Name(FramePoint point, int64_t width) const;

 private:
  void ChooseLines(const StackTrace& trace);

  std::map<uint32_t, std::vector<PlannedSlot>> parts_;      // Each from its lowest slot.
  std::map<uint32_t, std::pair<Register, int64_t>> lines_;  // A part's preferred base.
};

}  // namespace trampc::audit
