#include "compiler/diff/struct_views.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <set>

#include "compiler/check/view_questions.h"

namespace trampc::diff {
namespace {

std::vector<const ViewRow*> RowsOf(const Spec& spec, uint32_t view) {
  std::vector<const ViewRow*> rows;
  for (const ViewRow& row : spec.rows) {
    if (row.view == view && spec.views[view].is_at_struct()) rows.push_back(&row);
  }
  return rows;
}

const ViewRow* FindRow(const std::vector<const ViewRow*>& rows, const std::string& name) {
  const auto found = std::ranges::find(rows, name, &ViewRow::name);
  return found != rows.end() ? *found : nullptr;
}

std::string SourceOf(const Spec& spec, const ViewRow& row) {
  std::vector<std::string> names;
  names.reserve(row.source.size());
  for (const SourceStep& step : row.source) names.push_back(spec.MemberOf(step).name);
  return fmt::to_string(fmt::join(names, "."));
}

// The same, by what the loads are made from.
std::string RouteOf(const Spec& spec, const ViewRow& row) {
  std::string route;
  for (const SourceStep& step : row.source) {
    const StructMember& member = spec.MemberOf(step);
    route += member.offset_input != kNoIndex ? spec.inputs[member.offset_input].name
                                             : std::to_string(member.offset);
    route += step.is_followed ? '>' : '+';
  }
  return route;
}

std::string Sizes(uint8_t mask) {
  std::vector<int> sizes;
  for (const int size : {1, 2, 4, 8}) {
    if ((mask & size) != 0) sizes.push_back(size);
  }
  return fmt::to_string(fmt::join(sizes, ", "));
}

// What a hook can reach inside a row, and through its pointers.
class ShapeComparison {
 public:
  ShapeComparison(const Spec& before, const Spec& after) : old_(before), new_(after) {}

  // How `was` is not kept by `now`, or "".
  std::string Lost(const StructMember& was, const StructMember& now, const std::string& path) {
    if (was.is_pointer() != now.is_pointer() || was.is_struct() != now.is_struct() ||
        was.element_size != now.element_size ||
        (was.counted_by == kNoIndex) != (now.counted_by == kNoIndex)) {
      if (!was.is_struct() || !now.is_struct() || was.type.is_array || now.type.is_array)
        return fmt::format("`{}` changes its type", path);
    }
    if (!was.is_pointer() && !was.is_struct())
      return now.size < was.size
                 ? fmt::format("`{}` shrinks from {} to {} bytes", path, was.size, now.size)
                 : "";
    const uint32_t from = was.is_pointer() ? was.pointee : was.type.detail;
    const uint32_t to = now.is_pointer() ? now.pointee : now.type.detail;
    if (!seen_.emplace(from, to).second) return "";
    const std::vector<StructMember>& members = new_.structs[to].members;
    for (const StructMember& member : old_.structs[from].members) {
      const std::string inner = path + "." + member.name;
      const uint32_t index = IndexOf(members, member.name);
      if (index == kNoIndex) return fmt::format("`{}` is gone", inner);
      const StructMember& twin = members[index];
      if (twin.offset != member.offset ||
          (twin.offset_input == kNoIndex) != (member.offset_input == kNoIndex))
        return fmt::format("`{}` moves from byte {} to byte {}", inner, member.offset, twin.offset);
      if (std::string lost = Lost(member, twin, inner); !lost.empty()) return lost;
      if (member.counted_by != kNoIndex &&
          old_.structs[from].members[member.counted_by].name != members[twin.counted_by].name) {
        return fmt::format("`{}` is counted by another member", inner);
      }
    }
    gains |= members.size() > old_.structs[from].members.size();
    return now.size < was.size ? fmt::format("`{}` shrinks", path) : "";
  }

  bool gains = false;

 private:
  const Spec& old_;
  const Spec& new_;
  std::set<std::pair<uint32_t, uint32_t>> seen_;
};

class ViewComparison {
 public:
  ViewComparison(const Spec& before, const Spec& after, std::vector<AccessDifference>& found)
      : old_(before), new_(after), found_(found) {}

  void Compare(const std::vector<const ViewRow*>& was, const std::vector<const ViewRow*>& now) {
    const size_t first = found_.size();
    for (const ViewRow* row : now) {
      if (FindRow(was, row->name) != nullptr) continue;
      Add({"field added", row->name, Impact::kCompatible,
           fmt::format("`{}` is added at ctx+{}, {} bytes", row->name, new_.MemberOf(*row).offset,
                       new_.MemberOf(*row).size),
           row->span},
          new_, *row);
    }
    for (const ViewRow* row : was) {
      if (const ViewRow* twin = FindRow(now, row->name)) {
        CompareRow(*row, *twin);
      } else {
        const bool was_used = (row->reads | row->writes) != 0;
        Add({"field removed", row->name, was_used ? Impact::kBreaking : Impact::kCompatible,
             fmt::format("`{}` is gone from ctx+{}", row->name, old_.MemberOf(*row).offset),
             row->span, true},
            old_, *row);
      }
    }
    // Fields that merely follow another change are its effects.
    const auto own = std::span(found_).subspan(first);
    for (AccessDifference& moved : own) {
      if (moved.difference.topic != "field moved") continue;
      for (const AccessDifference& cause : own) {
        const bool takes_room =
            cause.difference.topic.starts_with("field") && cause.difference.topic != "field moved";
        if (takes_room && cause.offset <= moved.offset && moved.difference.cause.empty())
          moved.difference.cause = cause.difference.key();
      }
    }
  }

 private:
  // The witness is the widest access of the row's first bytes, unless the masks say otherwise.
  void Add(Difference difference, const Spec& spec, const ViewRow& row, uint8_t reads = 0xf,
           uint8_t writes = 0xf) {
    reads &= row.reads;
    const uint8_t sizes = reads != 0 ? reads : writes & row.writes;
    found_.push_back({std::move(difference), spec.MemberOf(row).offset,
                      std::max<uint32_t>(1, std::bit_floor(sizes)), reads == 0 && sizes != 0});
  }

  void CompareAccesses(const ViewRow& row, const ViewRow& twin, bool are_writes) {
    const uint8_t was = are_writes ? row.writes : row.reads;
    const uint8_t now = are_writes ? twin.writes : twin.reads;
    const char* const verb = are_writes ? "writes" : "reads";
    for (const bool is_loss : {true, false}) {
      const uint8_t sizes = is_loss ? was & ~now : now & ~was;
      if (sizes == 0) continue;
      Add({fmt::format("{} {}", verb, is_loss), row.name,
           is_loss ? Impact::kBreaking : Impact::kCompatible,
           fmt::format("`{}` {} {} of {} bytes", row.name,
                       is_loss ? "no longer allows" : "now allows", verb, Sizes(sizes)),
           twin.span},
          is_loss ? old_ : new_, is_loss ? row : twin, are_writes ? 0 : sizes, sizes);
    }
  }

  void CompareRow(const ViewRow& row, const ViewRow& twin) {
    const StructMember& was = old_.MemberOf(row);
    const StructMember& now = new_.MemberOf(twin);
    const Impact harm = (row.reads | row.writes) != 0 ? Impact::kBreaking : Impact::kCompatible;
    const auto add = [&](const char* topic, Impact impact, std::string summary) {
      Add({topic, row.name, impact, std::move(summary), twin.span}, old_, row);
    };
    if (was.offset != now.offset)
      add("field moved", harm,
          fmt::format("`{}` moves from ctx+{} to ctx+{}", row.name, was.offset, now.offset));
    ShapeComparison shapes(old_, new_);
    if (std::string lost = shapes.Lost(was, now, row.name); !lost.empty()) {
      add("field retyped", harm, std::move(lost));
    } else if (shapes.gains || now.size > was.size) {
      add("field grown", Impact::kCompatible, fmt::format("`{}` gains members", row.name));
    }
    CompareAccesses(row, twin, false);
    CompareAccesses(row, twin, true);
    if (row.source.empty() || twin.source.empty() || RouteOf(old_, row) == RouteOf(new_, twin))
      return;
    if (SourceOf(old_, row) == SourceOf(new_, twin)) {
      add("route", Impact::kBytesOnly, fmt::format("`{}` is loaded from other offsets", row.name));
    } else {
      add("source", Impact::kBreaking,
          fmt::format("`{}` comes from `{}` instead of `{}`", row.name, SourceOf(new_, twin),
                      SourceOf(old_, row)));
    }
  }

  const Spec& old_;
  const Spec& new_;
  std::vector<AccessDifference>& found_;
};

std::vector<ViewFault> FaultsOf(const FlatView& view) {
  std::vector<ViewFault> faults = CheckFieldBounds(view);
  std::ranges::move(CheckPointerAccess(view), std::back_inserter(faults));
  std::erase_if(faults, [](const ViewFault& it) { return !it.witness; });
  return faults;
}

// An access that was sound, and that now has a fault, such as reading past its source.
void AddNewFaults(const FlatView& before, const FlatView& after,
                  std::vector<AccessDifference>& found) {
  const std::vector<ViewFault> old_faults = FaultsOf(before);
  for (const auto& [fault, access] : FaultsOf(after)) {
    const ViewRow* row = after.CellAt(access->offset)->row;
    const auto is_old = [&, check = fault.check](const ViewFault& it) {
      return it.fault.check == check && before.CellAt(it.witness->offset)->row->name == row->name;
    };
    const ViewRow* was = FindRow(before.rows(), row->name);
    if (was == nullptr || (access->is_write ? was->writes : was->reads) == 0 ||
        std::ranges::any_of(old_faults, is_old))
      continue;
    found.push_back(
        {{"promise broken", row->name, Impact::kBreaking,
          fmt::format("`{}` is no longer kept: {}", row->name, fault.explanation.message),
          fault.span},
         static_cast<uint32_t>(access->offset),
         static_cast<uint32_t>(access->size),
         access->is_write});
  }
}

}  // namespace

std::vector<AccessDifference> CompareStructViews(const Spec& before, const Spec& after) {
  std::vector<AccessDifference> found;
  ViewComparison comparison(before, after, found);
  for (uint32_t view = 0; view < before.views.size(); ++view)
    comparison.Compare(RowsOf(before, view),
                       RowsOf(after, IndexOf(after.views, before.views[view].name)));
  for (uint32_t view = 0; view < after.views.size(); ++view) {
    if (IndexOf(before.views, after.views[view].name) == kNoIndex)
      comparison.Compare({}, RowsOf(after, view));
  }
  if (FindViewAtStruct(before) != nullptr && FindViewAtStruct(after) != nullptr)
    AddNewFaults(FlatView(before), FlatView(after), found);
  return found;
}

}  // namespace trampc::diff
