// The fxsave and xsave families. They copy registers with no question asked, so one that is spoiled
// when it is saved is spoiled again when it is restored.
//
// fxsave has one layout. What xsave writes, and where, differs between processors and with the
// registers' values, so its bytes are sealed: they mean something only to xrstor.
#include <algorithm>
#include <vector>

#include "compiler/machine/instructions/rules.h"
#include "compiler/machine/memory.h"
#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

using Area = std::vector<Byte>;
using Components = uint32_t;  // As in XCR0.

constexpr Components kX87Component = 1;
constexpr Components kSseComponent = 2;
constexpr Components kAvxComponent = 4;
constexpr Components kKeysComponent = 1 << 9;
constexpr Components kKnownComponents = 0x2ff;

constexpr const char* kNoX87Status = "the x87 status in this area is not one that was saved there";

// Offsets in an area.
constexpr size_t kX87StatusAt = 2;
constexpr size_t kMxcsrAt = 24;
constexpr size_t kX87ValuesAt = 32;
constexpr size_t kX87End = 160;
constexpr size_t kReservedAt = 416;
constexpr size_t kSpareAt = 464;
constexpr size_t kHeaderAt = 512;
constexpr size_t kHeaderEnd = 576;

// `count` registers from `first` on, each with `bytes` bytes from `from` on.
struct Component {
  Components bit;
  size_t at;  // In the standard format, on the processors where that is highest.
  size_t count;
  size_t bytes;
  Register first = kNoRegister;  // None if the machine does not follow them.
  size_t from = 0;
};
constexpr auto kComponents = std::to_array<Component>({
    {kSseComponent, 160, 16, 16, VectorRegister(0)},
    {kAvxComponent, 576, 16, 16, VectorRegister(0), 16},
    {1 << 3, 960, 4, 16},  // The two of MPX.
    {1 << 4, 1024, 1, 64},
    {1 << 5, 1088, 8, 8, MaskRegister(0)},
    {1 << 6, 1152, 16, 32, VectorRegister(0), 32},
    {1 << 7, 1664, 16, 64, VectorRegister(16)},
    {kKeysComponent, 2688, 1, 8},
});

struct Layout {
  AreaFormat format = AreaFormat::kLegacy;
  Components saved = kX87Component | kSseComponent;

  // Calls `visit` with each saved component but x87's, and its offset. Returns the area's size.
  size_t ForEachComponent(const auto& visit) const {
    size_t end = format == AreaFormat::kLegacy ? kHeaderAt : kHeaderEnd;
    for (const Component& component : kComponents) {
      if ((saved & component.bit) == 0) continue;
      const bool is_packed = format == AreaFormat::kCompact && component.at >= kHeaderEnd;
      const size_t at = is_packed ? end : component.at;
      visit(component, at);
      end = std::max(end, at + component.count * component.bytes);
    }
    return end;
  }
  size_t size() const {
    return ForEachComponent([](const Component&, size_t) {});
  }
  bool has_mxcsr(Components wanted) const {
    return (wanted &
            (format == AreaFormat::kStandard ? kSseComponent | kAvxComponent : kSseComponent)) != 0;
  }
  // How a byte of the state lies in the area, and the way back.
  Byte Put(Byte byte) const { return format == AreaFormat::kLegacy ? byte : byte.Sealed(); }
  Byte Take(Byte byte) const {
    if (byte.is_sealed() == (format != AreaFormat::kLegacy)) return byte.Unsealed();
    return byte.tag() == Tag::kReported || byte.is_missing() ? byte.Unsealed() : Byte::Opaque();
  }
};

// A mark's name is the depth of the x87 stack, or else this bit and what the header says.
constexpr uint32_t kHeaderMark = 1 << 12;
constexpr uint32_t kCompactMark = 1 << 11;

Byte MarkOfHeader(const Layout& layout) {
  return Byte(Tag::kSaveMark, kHeaderMark |
                                  (layout.format == AreaFormat::kCompact ? kCompactMark : 0) |
                                  layout.saved);
}

bool IsAll(const Area& area, size_t from, size_t to, Byte byte) {
  return std::all_of(&area[from], area.data() + to, [&](Byte each) { return each == byte; });
}

void Fill(Area& area, size_t from, size_t to, Byte byte) {
  std::fill(area.data() + from, area.data() + to, byte);
}

Area ReadArea(Run& run, size_t size) {
  Area area(size);
  run.Charge(size / 8);
  ReadMemory(run, Resized(run.first(), size), area);
  return area;
}

Components AskedComponents(Run& run) {
  const Bits low = Load(run, RegisterPlace(kRax, 4)).bits();
  const Bits high = Load(run, RegisterPlace(kRdx, 4)).bits();
  if (!low.is_known() || !high.is_known()) {
    run.Doubt("edx:eax is not known, and with it neither the size nor the content of this area");
  } else if (high.value != 0 || (low.value & ~kKnownComponents) != 0) {
    run.Doubt("edx:eax asks for state whose size only the processor knows");
  }
  return (low.value | low.unknown) & kKnownComponents;
}

void SaveX87(const State& state, const Layout& layout, Area& area) {
  Fill(area, kX87StatusAt, kMxcsrAt, layout.Put(Byte(Tag::kSaveMark, state.shape.x87_depth)));
  Fill(area, kX87ValuesAt, kX87End, layout.Put(Byte::Opaque()));
  for (size_t i = 0; i < kX87StatusAt; ++i)
    area[i] = layout.Put(state.controls[State::kX87Control + i]);
  for (int number = 0; number < static_cast<int>(state.shape.x87_depth); ++number) {
    const Wide value = state.Get(X87Register(number));
    for (size_t i = 0; i < kX87Width; ++i)
      area[kX87ValuesAt + 16 * number + i] = layout.Put(value[i]);
  }
}

// xsave adds its bits to those that the header has, so only xsavec needs none there.
void SaveHeader(const Layout& layout, Area& area) {
  const Byte mark = MarkOfHeader(layout);
  if (layout.format == AreaFormat::kCompact) return Fill(area, kHeaderAt, kHeaderAt + 16, mark);
  const bool was_clean = IsAll(area, kHeaderAt, kHeaderAt + 8, Byte::Number(0)) ||
                         IsAll(area, kHeaderAt, kHeaderAt + 8, mark);
  Fill(area, kHeaderAt, kHeaderAt + 8, was_clean ? mark : Byte::Opaque());
}

// Nothing if xrstor may trap on it.
std::optional<Layout> ReadHeader(const Area& area) {
  const Byte mark = area[kHeaderAt];
  const Byte zero = Byte::Number(0);
  Layout layout{AreaFormat::kStandard, 0};
  if (mark.tag() == Tag::kSaveMark) {
    layout = {(mark.name() & kCompactMark) != 0 ? AreaFormat::kCompact : AreaFormat::kStandard,
              mark.name() & kKnownComponents};
  }
  const bool is_compact = layout.format == AreaFormat::kCompact;
  const size_t marks_end = kHeaderAt + (is_compact ? 16 : 8);
  const bool is_valid = (mark == zero || mark == MarkOfHeader(layout)) &&
                        IsAll(area, kHeaderAt, marks_end, mark) &&
                        IsAll(area, marks_end, is_compact ? kHeaderEnd : kHeaderAt + 24, zero);
  return is_valid ? std::optional(layout) : std::nullopt;
}

// Returns what to take the area to hold.
Byte ReportUnsaved(Run& run, const Area& area, const char* what_is_wrong) {
  if (area.front().tag() == Tag::kReported) return area.front();
  if (!StackOffsetOf(run, run.first())) {
    run.Doubt("this area is not on the stack, so it is not known what is restored from it");
  } else if (run.Fail(Check::kTrap, what_is_wrong)) {
    return Byte(Tag::kForeign);
  }
  return Byte(Tag::kReported);
}

void RestoreX87(Run& run, const Layout& layout, const Area& area) {
  State& state = run.state();
  if ((layout.saved & kX87Component) == 0) {
    state.SetX87Depth(0);
    return SetControl(run, State::kX87Control, Word::Constant(0x37f));
  }
  const Byte mark = layout.Take(area[kX87StatusAt]);
  const bool is_saved = mark.is_plain() && mark.tag() == Tag::kSaveMark &&
                        mark.name() < kHeaderMark &&
                        IsAll(area, kX87StatusAt, kMxcsrAt, area[kX87StatusAt]);
  if (!is_saved) ReportUnsaved(run, area, kNoX87Status);
  state.SetX87Depth(is_saved ? mark.name() : 0);
  SetControl(run, State::kX87Control, std::array{layout.Take(area[0]), layout.Take(area[1])});
  for (int number = 0; number < static_cast<int>(state.shape.x87_depth); ++number) {
    Wide value;
    for (size_t i = 0; i < kX87Width; ++i)
      value[i] = layout.Take(area[kX87ValuesAt + 16 * number + i]);
    state.SetX87(X87Register(number), value);
  }
}

// What was asked for but not saved gets its first value.
void Restore(Run& run, const Layout& layout, Components asked, const Area& area) {
  Vectors& vectors = run.state().vectors;
  const auto set = [&](const Component& component, const auto& byte_at) {
    if ((asked & component.bit) == 0 || component.first == kNoRegister) return;
    for (size_t i = 0; i < component.count; ++i) {
      Wide& bytes = vectors.Edit(static_cast<Register>(component.first + i));
      for (size_t j = 0; j < component.bytes; ++j)
        bytes[component.from + j] = byte_at(i * component.bytes + j);
    }
  };
  for (const Component& component : kComponents)
    set(component, [](size_t) { return Byte::Number(0); });
  layout.ForEachComponent([&](const Component& component, size_t at) {
    set(component, [&](size_t i) { return layout.Take(area[at + i]); });
  });
  if ((asked & kX87Component) != 0) RestoreX87(run, layout, area);
  if (!layout.has_mxcsr(asked)) return;
  Word mxcsr = Word::Constant(0x1f80);
  const bool is_compact = layout.format == AreaFormat::kCompact;
  for (size_t i = 0; i < 4 && (!is_compact || layout.has_mxcsr(layout.saved)); ++i)
    mxcsr[i] = (is_compact ? layout : Layout()).Take(area[kMxcsrAt + i]);
  SetControl(run, State::kMxcsr, std::span(mxcsr).first(4));
}

// After a fault or a bound that leaves the area unknown.
void RestoreAnything(Run& run, Components asked, Byte content) {
  const Layout everything{AreaFormat::kStandard, kKnownComponents};
  Restore(run, everything, asked, Area(everything.size(), content));
}

}  // namespace

void DoSave(Run& run, AreaFormat format) {
  const bool is_legacy = format == AreaFormat::kLegacy;
  CheckAlignment(run, run.first(), is_legacy ? 16 : 64);
  const Layout layout = is_legacy ? Layout() : Layout{format, AskedComponents(run)};
  Area area(layout.size());
  run.Charge(area.size() / 8);
  PeekMemory(run, run.first(), area);

  const State& state = run.state();
  if (is_legacy) {
    Fill(area, kReservedAt, kSpareAt, Byte::Opaque());
  } else {
    Fill(area, kHeaderEnd, area.size(), Byte::Opaque().Sealed());
    SaveHeader(layout, area);
  }
  if ((layout.saved & kX87Component) != 0) SaveX87(state, layout, area);
  if (layout.has_mxcsr(layout.saved)) {
    const Layout of_mxcsr = format == AreaFormat::kCompact ? layout : Layout();
    Fill(area, kMxcsrAt, kX87ValuesAt, Byte::Opaque());
    for (size_t i = 0; i < 4; ++i)
      area[kMxcsrAt + i] = of_mxcsr.Put(state.controls[State::kMxcsr + i]);
  }
  layout.ForEachComponent([&](const Component& component, size_t at) {
    for (size_t i = 0; i < component.count && component.first != kNoRegister; ++i) {
      const Wide bytes = state.Get(static_cast<Register>(component.first + i));
      for (size_t j = 0; j < component.bytes; ++j)
        area[at + i * component.bytes + j] = layout.Put(bytes[component.from + j]);
    }
  });
  StoreBytes(run, run.first(), area);
}

void DoRestoreLegacy(Run& run) {
  CheckAlignment(run, run.first(), 16);
  const Layout layout;
  const Area area = ReadArea(run, layout.size());
  if (StackOffsetOf(run, run.first())) return Restore(run, layout, layout.saved, area);
  RestoreAnything(run, layout.saved, ReportUnsaved(run, area, kNoX87Status));
}

void DoRestore(Run& run) {
  CheckAlignment(run, run.first(), 64);
  const Components asked = AskedComponents(run);
  Area area = ReadArea(run, kHeaderEnd);
  const std::optional<Layout> layout = ReadHeader(area);
  if (!layout) {
    return RestoreAnything(
        run, asked,
        ReportUnsaved(
            run, area,
            "this traps unless the area's header was zeroed, then written only by xsave"));
  }
  area = ReadArea(run, layout->size());
  const auto is_as_saved = [](Byte byte) {
    return byte.is_sealed() || byte.tag() == Tag::kReported;
  };
  if (!std::all_of(area.begin() + kHeaderEnd, area.end(), is_as_saved)) {
    run.Fail(Check::kBounds, "something has overwritten this area since xsave filled it");
    Fill(area, kHeaderEnd, area.size(), Byte::Opaque());
  }
  if ((asked & ~layout->saved & kKeysComponent) != 0)
    run.Doubt("this resets the protection keys, which were not saved");
  Restore(run, *layout, asked, area);
}

}  // namespace trampc::machine
