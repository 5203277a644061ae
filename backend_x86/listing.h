// Code for people: each instruction with its bytes, the slot that it names and its spec line.
#pragma once

#include <string>
#include <vector>

#include "backend_x86/code.h"
#include "compiler/instantiate/instance.h"

namespace trampc {

struct ListingLine {
  uint32_t offset = 0;
  std::span<const uint8_t> bytes;  // Empty for a label.
  std::string text;
  std::string slot;
  Span span;
};

std::vector<ListingLine> ListCode(const Instance& instance, const Code& code);
std::string FormatListing(const Instance& instance, const Code& code);

// For each label, whether an instruction names it.
std::vector<bool> FindUsedLabels(const Instance& instance);

}  // namespace trampc
