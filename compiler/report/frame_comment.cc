#include "compiler/report/frame_comment.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "compiler/report/frame_rows.h"
#include "compiler/report/markup.h"
#include "compiler/report/table.h"

namespace trampc {
namespace {

std::string Address(std::string_view base, int64_t offset) {
  return fmt::format("{} {} {}", base, offset < 0 ? '-' : '+', std::abs(offset));
}

}  // namespace

std::string FormatFrameComment(const Spec& spec, const Frame& frame,
                               const std::vector<std::string>& caption) {
  const std::vector<Origin> lines = LinesOf(spec, frame);
  const std::vector<FrameRow> rows = FrameRows(spec, frame, 1);
  size_t width = 0;
  for (const FrameRow& row : rows) width = std::max(width, row.label.size());

  std::vector<TableRow> table;
  for (const FrameRow& row : rows) {
    const Origin origin = OriginOf(spec, frame, row.slot);
    const std::optional<int64_t> context = ContextOffset(spec, frame, row.slot);
    std::string remark = SizeText(row);
    for (const Origin& line : std::span(lines).subspan(1)) {
      if (line.offset == row.offset && (spec.hangs_on_entry || frame.size > 0) &&
          spec.AnchorBelow(line.slots_above) == spec.slots[row.slot].anchor)
        remark += fmt::format("{}<- {}", remark.empty() ? "" : " ", line.name);
    }
    table.push_back({Address(origin.name, row.offset - origin.offset),
                     context ? Address(spec.frame_view()->name, row.offset - *context) : "",
                     fmt::format("[ {:{}} ]", row.label, width), remark});
    for (const BitField* field : row.fields) {
      table.push_back(
          {"", "", "  ." + field->name, (field->width == 1 ? "bit " : "bits ") + BitRange(*field)});
    }
  }
  std::string comment = "/*\n";
  for (const std::string& line : caption) comment += " * " + EscapeComment(line) + "\n";
  return comment + " *\n" + FormatTable(table, "llll", " * ") +
         (spec.hangs_on_entry
              ? " */\n"
              : fmt::format(" *\n * The prologue subtracts {} from rsp.\n */\n", frame.size));
}

}  // namespace trampc
