#include "runtime/trace/reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/abi/symbols.h"
#include "compiler/source/text.h"

namespace trampc::tracelog {

Reader::Reader(const Recording& recording) : recording_(recording), bytes_(recording.bytes()) {
  ForEach(header().last_thread, &Thread::next, [&](Ref<Thread>, const Thread& thread) {
    threads_.push_back(&thread);
    if (main_thread_ == nullptr && thread.id == recording.process_id) main_thread_ = &thread;
  });
  std::ranges::reverse(threads_);
}

std::string_view Reader::TextOf(Ref<Text> ref) const {
  const Text* text = Find(ref);
  const std::span bytes = Items<char>(ref, text != nullptr ? text->size : 0);
  return {bytes.data(), bytes.size()};
}

std::string Reader::TitleOf(const Function& function) const {
  const std::string_view name = TextOf(function.name);
  return PlainText(name.starts_with("0x") ? fmt::format("{}:{}", TextOf(function.file), name)
                                          : Demangle(name));
}

uint64_t Reader::EndOf(const Thread& thread) const {
  if (&thread == main_thread_ && recording_.kill_time != 0) return recording_.kill_time;
  const auto seen = recording_.last_seen.find(OffsetOf(&thread));
  return std::max(thread.last_time, seen != recording_.last_seen.end() ? seen->second : 0);
}

uint64_t Reader::Nanoseconds(uint64_t ticks) const {
  return InNanoseconds({.scaled_ns_per_tick = recording_.scaled_ns_per_tick}, ticks);
}

std::string FormatDuration(uint64_t nanoseconds) {
  if (nanoseconds < 1000) return fmt::format("{} ns", nanoseconds);
  auto value = static_cast<double>(nanoseconds) / 1000;
  const char* unit = "us";
  for (const char* larger : {"ms", "s"}) {
    if (value < 999.5) break;
    value /= 1000;
    unit = larger;
  }
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, unit);
}

}  // namespace trampc::tracelog
