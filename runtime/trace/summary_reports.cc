#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "compiler/abi/symbols.h"
#include "runtime/trace/reports.h"

namespace trampc::tracelog {
namespace {

// What all threads and processes have spent in one function.
struct Row {
  uint64_t returns() const { return std::accumulate(buckets.begin(), buckets.end(), uint64_t{0}); }

  const Function* function = nullptr;
  uint64_t calls = 0;
  uint64_t total = 0;  // Both are in ticks.
  uint64_t self = 0;
  std::array<uint64_t, Totals::kBuckets> buckets{};
};

// The costliest comes first.
std::vector<Row> SumUp(const Reader& log) {
  std::map<std::pair<std::string, std::string>, Row> rows;
  for (const Thread* thread : log.threads()) {
    std::map<uint64_t, Row*> by_totals;
    log.ForEach(thread->first_totals, &Totals::next, [&](Ref<Totals> ref, const Totals& totals) {
      const Function* function = log.Find(totals.function);
      if (function == nullptr) return;
      Row& row =
          rows[{std::string(log.TextOf(function->name)), std::string(log.TextOf(function->file))}];
      by_totals[ref.offset] = &row;
      row.function = function;
      row.calls += totals.calls;
      row.total += totals.total;
      row.self += totals.self;
      std::ranges::transform(row.buckets, totals.returns, row.buckets.begin(), std::plus());
    });
    // The calls that were under way at the end, from the innermost.
    std::map<Row*, uint64_t> outermost;
    uint64_t of_inner = 0;
    log.ForEach(thread->top, &Frame::outer, [&](Ref<Frame>, const Frame& frame) {
      Row* row = by_totals[frame.totals.offset];
      if (row == nullptr) return;
      const uint64_t time = outermost[row] = Between(frame.start, log.EndOf(*thread));
      row->self += Between(frame.in_callees + std::exchange(of_inner, time), time);
    });
    for (const auto& [row, time] : outermost) row->total += time;
  }
  std::vector<Row> sorted;
  for (auto& [key, row] : rows) {
    row.total = std::max(row.total, row.self);  // The outermost call of a recursion may not return.
    if (row.calls > 0) sorted.push_back(row);
  }
  std::ranges::stable_sort(sorted, std::greater(), &Row::total);
  return sorted;
}

// One character for each bucket, as high as its share of the fullest.
std::string DrawHistogram(std::span<const uint64_t> buckets) {
  constexpr std::array kBars = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const auto fullest = static_cast<double>(std::ranges::max(buckets));
  std::string bars;
  for (const uint64_t count : buckets)
    bars +=
        kBars[count == 0 ? 0 : 1 + static_cast<size_t>(7 * static_cast<double>(count) / fullest)];
  return bars;
}

}  // namespace

void WriteSummary(const Reader& log, const Writer& write) {
  constexpr size_t kNarrowest = 18;  // For the heading.
  const std::vector<Row> rows = SumUp(log);
  if (rows.empty()) return;
  size_t first = Totals::kBuckets - kNarrowest;
  size_t end = 0;
  for (const Row& row : rows) {
    for (size_t i = 0; i < Totals::kBuckets; ++i) {
      if (row.buckets[i] == 0) continue;
      first = std::min(first, i);
      end = std::max(end, i + 1);
    }
  }
  if (end == 0) first = 0;
  end = std::max(end, first + kNarrowest);
  const std::string shortest = FormatDuration(uint64_t{1} << first);
  write(fmt::format("{:>11} {:>9} {:>9}  |{}{:>{}}|  function\n", "calls", "total", "self",
                    shortest, FormatDuration(uint64_t{1} << end), end - first - shortest.size()));
  for (const Row& row : rows) {
    const auto time = [&](uint64_t ticks) {
      return row.function->has_exit != 0 ? FormatDuration(log.Nanoseconds(ticks)) : "-";
    };
    const bool has_unfinished = row.function->has_exit != 0 && row.calls > row.returns();
    write(fmt::format(
        "{:>11} {:>9} {:>9}  |{}|  {}{}\n", row.calls, time(row.total), time(row.self),
        DrawHistogram(std::span(row.buckets).subspan(first, end - first)),
        log.TitleOf(*row.function),
        has_unfinished ? fmt::format("  ({} did not return)", row.calls - row.returns()) : ""));
  }
}

void WriteSummaryAsJson(const Reader& log, const Writer& write) {
  using Line = nlohmann::ordered_json;
  for (const Row& row : SumUp(log)) {
    Line histogram = Line::array();
    for (size_t i = 0; i < Totals::kBuckets; ++i) {
      if (row.buckets[i] != 0)
        histogram.push_back({{"from_ns", uint64_t{1} << i}, {"calls", row.buckets[i]}});
    }
    const Line line = {{"function", log.TextOf(row.function->name)},
                       {"calls", row.calls},
                       {"total_ns", log.Nanoseconds(row.total)},
                       {"self_ns", log.Nanoseconds(row.self)},
                       {"returns", row.function->has_exit != 0 ? Line(row.returns()) : Line()},
                       {"histogram", histogram},
                       {"file", log.TextOf(row.function->file)},
                       {"demangled", Demangle(log.TextOf(row.function->name))}};
    write(line.dump(-1, ' ', false, Line::error_handler_t::replace) + "\n");
  }
}

}  // namespace trampc::tracelog
