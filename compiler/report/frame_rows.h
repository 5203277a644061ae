// A frame as the rows of a picture, from the highest address to the lowest.
#pragma once

#include <string>
#include <vector>

#include "compiler/instantiate/instance.h"

namespace trampc {

struct FrameRow {
  uint32_t slot = 0;
  int64_t offset = 0;                   // As a slot's.
  int64_t size = 0;                     // 0 for a dynamic slot.
  std::string label;                    // "args[1]", "run_ctx.cookie" or "cookies[2..16]".
  std::vector<const BitField*> fields;  // From the highest bit to the lowest.
};

// A row for each element and member. An array of more than `longest` elements takes one row.
std::vector<FrameRow> FrameRows(const Spec& spec, const Frame& frame, int64_t longest);

// "16 bytes" or "dynamic"; empty for a word.
std::string SizeText(const FrameRow& row);

// "63" or "8..15".
std::string BitRange(const BitField& field);

}  // namespace trampc
