#include "compiler/report/frame_svg.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "compiler/report/frame_rows.h"
#include "compiler/report/layout.h"
#include "compiler/report/markup.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

constexpr int kLetter = 8;  // An upper bound on the width of one, at the 12 px of the text.
constexpr int kRow = 20;
constexpr int kBitsRow = 56;
constexpr int kMargin = 16;
constexpr int kHeader = 72;
constexpr int kOffsetColumn = 56;
constexpr int kMarker = 48;
constexpr int kBand = 96;
constexpr int kLongestArray = 40;

constexpr const char* kInk = "#1f2328";
constexpr const char* kFaint = "#59636e";
constexpr const char* kCallerFill = "#eaeef2";
constexpr const char* kSlotFill = "#f6f8fa";
constexpr const char* kContextFill = "#d3e9ff";
constexpr const char* kAddedFill = "#c4f2cf";
constexpr const char* kRemovedFill = "#ffd5d2";
constexpr const char* kMovedFill = "#ffe9a8";

std::string Text(int x, int y, std::string_view text, const char* anchor, const char* fill = kInk,
                 const char* extra = "") {
  return fmt::format(R"(<text x="{}" y="{}" text-anchor="{}" fill="{}"{}>{}</text>)"
                     "\n",
                     x, y, anchor, fill, extra, EscapeXml(text));
}

std::string Box(int x, int y, int width, int height, const char* fill, const char* stroke) {
  return fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}" fill="{}" stroke="{}"/>)"
                     "\n",
                     x, y, width, height, fill, stroke);
}

std::string Document(int width, int height, std::string_view title, const std::string& body) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(role="img" font-family="ui-monospace, Menlo, 'DejaVu Sans Mono', monospace" )"
      R"(font-size="12">)"
      "\n<title>{2}</title>\n{3}{4}</svg>\n",
      width, height, EscapeXml(title), Box(0, 0, width, height, "#fff", "none"), body);
}

// A bit field, or the unused bits between two.
struct BitCell {
  const BitField* field;
  int width;
};

std::vector<BitCell> CellsOf(const FrameRow& row) {
  constexpr int kUnused = 16;
  std::vector<BitCell> cells;
  int above = 64;
  for (const BitField* field : row.fields) {
    if (field->shift + field->width < above) cells.push_back({nullptr, kUnused});
    cells.push_back({field, kLetter * (std::max<int>(field->name.size(), 6) + 1)});
    above = field->shift;
  }
  if (above > 0 && !row.fields.empty()) cells.push_back({nullptr, kUnused});
  return cells;
}

int WidthOf(const std::vector<BitCell>& cells) {
  int width = 0;
  for (const BitCell& cell : cells) width += cell.width;
  return width;
}

// One frame: a stack of boxes, with the offsets on one side.
class Column {
 public:
  struct Extent {
    int top = 0;
    int bottom = 0;
  };

  explicit Column(const TitledFrame& titled)
      : titled_(titled), spec_(titled.spec), extents_(spec_.slots.size()) {
    if (titled.frame != nullptr) {
      rows_ = FrameRows(spec_, *titled.frame, kLongestArray);
      lines_ = LinesOf(spec_, *titled.frame);
      has_context_ = spec_.frame_view() != nullptr;
    }
    for (uint32_t i = 0; i < spec_.slots.size(); ++i) {
      const bool is_context = has_context_ && spec_.frame_view()->base == i;
      fills.push_back(spec_.slots[i].area == Slot::Area::kCaller ? kCallerFill
                      : is_context                               ? kContextFill
                                                                 : kSlotFill);
    }
    for (const FrameRow& row : rows_) {
      width_ = std::max({width_, WidthOf(CellsOf(row)) + 2 * kLetter,
                         kLetter * static_cast<int>(row.label.size() + 12)});
      offset_width_ = std::max<int>(offset_width_, kLetter * (OffsetOf(row).size() + 1));
    }
    for (const std::string& line : {titled.title, titled.subtitle})
      width_ = std::max<int>(width_, kLetter * CountCodePoints(Clip(line)) - gutter());
  }

  int gutter() const { return offset_width_ + (has_context_ ? kOffsetColumn : 0); }
  int width() const { return width_; }
  Extent extent(uint32_t slot) const { return extents_[slot]; }
  bool Shows(uint32_t slot) const {
    return slot != kNoIndex && titled_.frame != nullptr && titled_.frame->slots[slot].takes_room();
  }

  // Of the rows of the first `slots` slots.
  int HeightOf(size_t slots) const {
    int height = 0;
    for (const FrameRow& row : rows_) height += row.slot < slots ? Height(row) : 0;
    return height;
  }
  int height() const { return HeightOf(spec_.slots.size()); }
  int height_above_first_line() const {
    return lines_.empty() ? 0 : HeightOf(lines_[0].slots_above);
  }

  // The boxes begin at `x` and `top`.
  std::string Draw(int x, int top, bool offsets_on_left) {
    const int left = offsets_on_left ? x - gutter() : x;
    const int offset_x = (offsets_on_left ? left : x + width_) + offset_width_ - kLetter;
    const int context_x = offset_x + kOffsetColumn;
    std::string svg = Text(left, 24, Clip(titled_.title), "start", kInk, R"( font-weight="bold")") +
                      Text(left, 42, Clip(titled_.subtitle), "start", kFaint);
    if (rows_.empty()) return svg;
    svg += Text(offset_x, top - 6, spec_.frame_origin(), "end", kFaint);
    if (has_context_) svg += Text(context_x, top - 6, spec_.frame_view()->name, "end", kFaint);
    int y = top;
    for (const FrameRow& row : rows_) {
      Extent& extent = extents_[row.slot];
      extent = {extent.bottom == 0 ? y : extent.top, y + Height(row)};
      svg += fmt::format(R"(<g data-slot="{}">)", spec_.slots[row.slot].name) +
             Box(x, y, width_, Height(row), fills[row.slot], "#c8d1da") +
             Text(x + kLetter, y + 14, row.label, "start") +
             Text(offset_x, y + 14, OffsetOf(row), "end", kFaint);
      if (const std::optional<int64_t> context = ContextOffset(spec_, *titled_.frame, row.slot))
        svg += Text(context_x, y + 14, fmt::format("{:+}", row.offset - *context), "end");
      if (row.size != 8) svg += Text(x + width_ - kLetter, y + 14, SizeText(row), "end", kFaint);
      svg += DrawBits(row, x + kLetter, y + kRow) + "</g>\n";
      y += Height(row);
    }
    for (const Extent& extent : extents_) {
      if (extent.bottom != 0)
        svg += Box(x, extent.top, width_, extent.bottom - extent.top, "none", kFaint);
    }
    for (const Origin& line : lines_) {
      svg += fmt::format(R"(<path d="M{} {}h{}" stroke="{}" stroke-width="2.5"/>)", x,
                         top + HeightOf(line.slots_above), width_, kInk);
    }
    return svg;
  }

  // Names what the registers point at, to the right of `x`.
  std::string DrawPointers(int x, int top) const {
    std::map<int, std::vector<std::string>> pointers;
    for (const Origin& line : lines_) {
      if (&line == &lines_.back() && has_context_ && Shows(spec_.frame_view()->base))
        pointers[extents_[spec_.frame_view()->base].bottom - top].push_back(
            spec_.frame_view()->name);
      pointers[HeightOf(line.slots_above)].push_back(line.name);
    }
    std::string svg;
    for (const auto& [y, names] : pointers)
      svg += Text(x + 4, top + y + 4, fmt::format("← {}", fmt::join(names, ", ")), "start");
    return svg;
  }

  std::vector<const char*> fills;  // For each slot.
  std::vector<const BitField*> changed_fields;

 private:
  static int Height(const FrameRow& row) { return row.fields.empty() ? kRow : kBitsRow; }

  std::string OffsetOf(const FrameRow& row) const {
    return OffsetText(spec_, *titled_.frame, row.slot, row.offset);
  }

  std::string DrawBits(const FrameRow& row, int x, int y) const {
    std::vector<BitCell> cells = CellsOf(row);
    if (cells.empty()) return "";
    const auto unused = std::ranges::find(cells, nullptr, &BitCell::field);
    (unused != cells.end() ? *unused : cells[0]).width += width_ - 2 * kLetter - WidthOf(cells);
    std::string svg;
    for (const auto& [field, width] : cells) {
      const bool changed = std::ranges::count(changed_fields, field) > 0;
      svg += Box(x, y, width, 31,
                 field == nullptr ? kCallerFill
                 : changed        ? kMovedFill
                                  : "#fff",
                 kFaint);
      if (field != nullptr) {
        svg +=
            Text(x + width / 2, y + 13, field->name, "middle") +
            Text(x + width / 2, y + 26, BitRange(*field), "middle", kFaint, R"( font-size="10")");
      }
      x += width;
    }
    return svg;
  }

  const TitledFrame& titled_;
  const Spec& spec_;
  std::vector<FrameRow> rows_;
  std::vector<Origin> lines_;
  bool has_context_ = false;
  std::vector<Extent> extents_;
  int width_ = 280;
  int offset_width_ = kOffsetColumn;
};

// The fields of `spec` that `other` does not have in the same bits.
std::vector<const BitField*> ChangedFields(const Spec& spec, const Spec& other) {
  std::vector<const BitField*> changed;
  for (const BitField& field : spec.bit_fields) {
    if (std::ranges::none_of(other.bit_fields, [&](const BitField& twin) {
          return twin.name == field.name && twin.mask() == field.mask();
        })) {
      changed.push_back(&field);
    }
  }
  return changed;
}

}  // namespace

std::string FormatFrameSvg(const TitledFrame& frame) {
  Column column(frame);
  const int x = kMargin + column.gutter();
  std::string body = column.Draw(x, kHeader, true);
  body += column.DrawPointers(x + column.width(), kHeader);
  return Document(x + column.width() + 2 * kMarker, kHeader + column.height() + kMargin,
                  frame.title, body);
}

std::string FormatFramePairSvg(const TitledFrame& before, const TitledFrame& after,
                               const std::vector<uint32_t>& successors) {
  Column left(before);
  Column right(after);
  std::vector<uint32_t> moved;
  if (before.frame != nullptr && after.frame != nullptr) {
    std::vector<const char*> fills(right.fills.size(), kAddedFill);
    for (uint32_t i = 0; i < successors.size(); ++i) {
      const uint32_t next = successors[i];
      if (!left.Shows(i) || !right.Shows(next)) {
        left.fills[i] = kRemovedFill;
      } else if (before.frame->slots[i].size != after.frame->slots[next].size ||
                 ComparableOffset(before.spec, *before.frame, i) !=
                     ComparableOffset(after.spec, *after.frame, next)) {
        left.fills[i] = fills[next] = kMovedFill;
        moved.push_back(i);
      } else {
        fills[next] = right.fills[next];
      }
    }
    right.fills = fills;
  }
  left.changed_fields = ChangedFields(before.spec, after.spec);
  right.changed_fields = ChangedFields(after.spec, before.spec);

  // The first lines of the two are level.
  const auto above = [](const Column& column) { return column.height_above_first_line(); };
  const int line_y = kHeader + std::max(above(left), above(right));
  const auto bottom = [&](const Column& column) {
    return line_y - above(column) + column.height();
  };
  const int band_x = kMargin + left.gutter() + left.width();
  std::string body = left.Draw(band_x - left.width(), line_y - above(left), true);
  body += right.Draw(band_x + kBand, line_y - above(right), false);
  for (const uint32_t slot : moved) {
    const Column::Extent from = left.extent(slot);
    const Column::Extent to = right.extent(successors[slot]);
    body += fmt::format(
        R"(<path data-moved="{7}" d="M{0} {3}C{1} {3} {1} {5} {2} {5}V{6}C{1} {6} {1} {4} {0} {4}Z" )"
        R"(fill="#f2c744" fill-opacity=".35" stroke="#b08800"/>)"
        "\n",
        band_x, band_x + kBand / 2, band_x + kBand, from.top, from.bottom, to.top, to.bottom,
        before.spec.slots[slot].name);
  }
  return Document(band_x + kBand + right.width() + right.gutter() + kMargin,
                  std::max(bottom(left), bottom(right)) + kMargin,
                  before.title + " and " + after.title, body);
}

}  // namespace trampc
