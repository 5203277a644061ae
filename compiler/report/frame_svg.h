// Frames as SVG that needs no style sheet, script or font of its own.
#pragma once

#include <string>
#include <vector>

#include "compiler/instantiate/instance.h"

namespace trampc {

struct TitledFrame {
  const Spec& spec;
  const Frame* frame;  // Null if there is none to draw.
  std::string title;
  std::string subtitle;
};

std::string FormatFrameSvg(const TitledFrame& frame);

// Side by side, with a band from each slot that moved to its new place. `successors` has, for each
// slot before, its index after, or kNoIndex.
std::string FormatFramePairSvg(const TitledFrame& before, const TitledFrame& after,
                               const std::vector<uint32_t>& successors);

}  // namespace trampc
