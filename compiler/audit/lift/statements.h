// The wordings of each piece of a stub.
#pragma once

#include <optional>
#include <vector>

#include "compiler/audit/lift/draft.h"
#include "compiler/audit/lift/frame_plan.h"
#include "compiler/audit/lift/padding.h"
#include "compiler/audit/lift/places.h"

namespace trampc::audit {

// All that is known of a stub before its frame is planned.
struct Reading {
  // Throws InputError for a relocation that no statement can make.
  Reading(const Stub& read, const Language& language, Names& names);

  const Stub& stub;
  Outline outline;
  Padding padding;
  Places places;
  std::vector<std::optional<Spelling>> spellings;  // For each piece.
};

std::vector<DraftStatement> WriteStatements(Reading& reading, const StackTrace& trace,
                                            const FramePlan& frame);

}  // namespace trampc::audit
