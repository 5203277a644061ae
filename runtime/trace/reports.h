// The ways in which `trampc trace` prints a log.
#pragma once

#include <functional>
#include <string_view>

#include "runtime/trace/reader.h"

namespace trampc::tracelog {

using Writer = std::function<void(std::string_view)>;

void WriteTree(const Reader& log, const Writer& write);
// One object for each call.
void WriteCallsAsJson(const Reader& log, const Writer& write);
// The JSON trace events that Perfetto reads.
void WriteTraceEvents(const Reader& log, const Writer& write);

void WriteSummary(const Reader& log, const Writer& write);
void WriteSummaryAsJson(const Reader& log, const Writer& write);

}  // namespace trampc::tracelog
