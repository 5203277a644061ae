#include "compiler/check/prove/machine/stack_cells.h"

#include "compiler/check/prove/terms/division.h"

namespace trampc::prove {
namespace {

// Where `push rbp; mov rbp, rsp` puts it. Anywhere else is only slower.
constexpr int64_t kUsualRbp = -8;
constexpr Integer kFewCells = 16;
constexpr Integer kMostCells = 2048;  // For one access.

}  // namespace

StackCells::StackCells(const Spec& spec, const FrameTerms& frame, Bool patch_site, Words& words,
                       Paths& paths, Solver& solver)
    : patch_site_(patch_site),
      words_(words),
      paths_(paths),
      solver_(solver),
      regions_{{kUsualRbp}} {
  Number bottom = kUsualRbp;
  for (uint32_t i = 0; i < frame.slots.size(); ++i) {
    const SlotTerms& slot = frame.slots[i];
    if (spec.slots[i].area == Slot::Area::kCaller) continue;
    if (slot.end() + kUsualRbp != bottom || !slot.size.is_multiple_of(8)) break;
    bottom = slot.offset + kUsualRbp;
    regions_.push_back({bottom, slot.size});
  }
  regions_.push_back({bottom - 8});
}

const StackCells::Hit& StackCells::CellOf(Region& region, Integer index) {
  const auto [known, is_new] = region.cells.try_emplace(index);
  if (!is_new) return known->second;
  const auto at_entry = [&](Integer return_words) {
    const Integer word = index + kUsualRbp / 8;
    if (&region != &regions_.front() || word < 0) return words_.unwritten;
    if (word >= return_words)
      return words_.Leaf(Word::Named(Tag::kCallerStack, word - return_words));
    using enum machine::Return;
    return words_.Leaf(Word::ReturnAddress(word + 1 == return_words ? kToCaller : kToFunction));
  };
  const Number step = Number::Constant(8 * index);
  return known->second = {true,
                          paths_.AddCell(words_.Choose(patch_site_, at_entry(2), at_entry(1))),
                          &region == &regions_.back() ? region.start - step : region.start + step};
}

std::vector<StackCells::Hit> StackCells::Locate(Number offset) {
  // The offset was most likely worked out from the start of the region that it differs least from.
  std::multimap<Integer, std::pair<Region*, Number>> likeliest_first;
  for (Region& region : regions_) {
    const Number distance =
        &region == &regions_.back() ? region.start - offset : offset - region.start;
    likeliest_first.insert({distance.count_of_values(), {&region, distance}});
  }
  std::vector<Hit> hits;
  for (const auto& [values, candidate] : likeliest_first) {
    const auto& [region, distance] = candidate;
    const Bool is_inside = (distance >= 0) & (region->size ? distance < *region->size : true);
    if (!May(is_inside)) continue;
    const bool is_certain = !May(!is_inside);
    if (is_certain) hits.clear();
    const Integer first = std::max<Integer>(distance.low(), 0) / 8;
    Integer last = distance.high() / 8;
    if (last - first > kFewCells) {
      if (region->size && !region->most) region->most = solver_.Most(*region->size);
      last = std::min(
          last, (region->size ? *region->most - 8 : solver_.Most(distance, paths_.context)) / 8);
    } else if (region->size) {
      last = std::min(last, region->size->high() / 8 - 1);
    }
    if (last - first > kMostCells) throw OutOfEffort();
    for (Integer index = first; index <= last; ++index) {
      const Bool when =
          (is_certain && first == last ? true : Between(distance, 8 * index, 8 * index)) &
          (is_inside | is_certain);
      if (!when.is_false()) hits.emplace_back(CellOf(*region, index)).when = when;
    }
    if (is_certain) break;
  }
  return hits;
}

std::optional<std::vector<StackCells::Hit>> StackCells::WordsOfSlot(Number offset, Number size) {
  const auto slot = std::ranges::find_if(regions_, [&](const Region& region) {
    return region.size && *region.size == size && !May(!Equal(region.start, offset));
  });
  if (slot == regions_.end()) return std::nullopt;
  if (!slot->most) slot->most = solver_.Most(size);
  if (*slot->most > 8 * kMostCells) throw OutOfEffort();
  std::vector<Hit> hits;
  for (Integer index = 0; 8 * index < *slot->most; ++index)
    hits.emplace_back(CellOf(*slot, index)).when = AtLeast(size, 8 * index + 1);
  return hits;
}

WordId StackCells::Read(Number offset, int bytes) {
  const auto read_whole = [&](Number at) {
    const Number past_return = at - If(patch_site_, 16, 8);
    const std::optional<Number> index = DivideExactly(past_return, 8);
    const auto is_untouched = [&](const auto& cell) {
      return cell.second.offset.high() < 8 ||
             paths_.Get(cell.second.cell) == paths_.entry.cells[cell.second.cell];
    };
    if (index && index->stride() != 0 && !May(past_return < 0) &&
        std::ranges::all_of(regions_.front().cells, is_untouched))
      return words_.CallerStackWord(*index);
    std::optional<WordId> word;
    for (const Hit& hit : Locate(at))
      word = words_.Choose(word ? hit.when : true, paths_.Get(hit.cell),
                           word.value_or(words_.unwritten));
    return word.value_or(words_.unwritten);
  };
  std::optional<WordId> word;
  for (const auto& value : ValuesOf(Modulo(offset, 8))) {
    const auto skew = static_cast<int>(value.second);
    if (!May(value.first)) continue;
    paths_.Under(value.first, [&] {
      const int first_part = std::min(bytes, 8 - skew);
      WordId part = words_.Splice(words_.zero, 0, read_whole(offset - skew), skew, first_part);
      if (first_part < bytes)
        part =
            words_.Splice(part, first_part, read_whole(offset - skew + 8), 0, bytes - first_part);
      word = words_.Choose(value.first, part, word.value_or(part));
    });
  }
  return word.value_or(words_.unwritten);
}

void StackCells::Write(Number offset, int bytes, WordId word) {
  const auto write_part = [&](Number at, int skew, int from, int count) {
    for (const Hit& hit : count > 0 ? Locate(at) : std::vector<Hit>()) {
      const WordId old = paths_.At(hit.cell);
      const WordId stored = words_.Given(word, hit.offset - at);
      paths_.At(hit.cell) =
          words_.Choose(hit.when, words_.Splice(old, skew, stored, from, count), old);
    }
  };
  for (const auto& value : ValuesOf(Modulo(offset, 8))) {
    const auto skew = static_cast<int>(value.second);
    if (!May(value.first)) continue;
    paths_.When(value.first, [&] {
      const int first_part = std::min(bytes, 8 - skew);
      write_part(offset - skew, skew, 0, first_part);
      write_part(offset - skew + 8, 0, first_part, bytes - first_part);
    });
  }
}

void StackCells::Extend(Number offset) {
  Region& below = regions_.back();
  const Number size = below.start + 8 - offset;
  const auto is_empty = [&](const auto& cell) {
    return paths_.Get(cell.second.cell) == words_.unwritten;
  };
  if (size.count_of_values() <= kFewCells || !size.is_multiple_of(8) ||
      !std::ranges::all_of(below.cells, is_empty) || May(size < 0) || !May(size > 0))
    return;
  // Runs that do not come here keep the regions that they had.
  const Number own_size = If(paths_.now.is_taken, Within(size, 0, size.high()), 0);
  below.start = below.start - own_size;
  for (auto& [index, cell] : below.cells) cell.offset = cell.offset - own_size;
  regions_.insert(regions_.end() - 1, {offset, own_size});
}

void StackCells::Reach(Integer offset) {
  if (offset > 8 * kMostCells) throw OutOfEffort();
  for (Integer index = 0; 8 * index + kUsualRbp < offset; ++index) CellOf(regions_.front(), index);
}

// A word that is only partly below it goes too, which can only raise more alarms.
void StackCells::Drop(Number offset) {
  const Integer highest =
      offset.high() <= 8 * kFewCells ? offset.high() : solver_.Most(offset, paths_.context);
  Reach(highest);
  for (Region& region : regions_) {
    if (&region != &regions_.back() && !May(region.start < offset)) continue;
    for (const auto& [index, cell] : region.cells) {
      WordId& word = paths_.At(cell.cell);
      if (word != words_.unwritten)
        word = words_.Choose(cell.offset < offset, words_.unwritten, word);
    }
  }
}

}  // namespace trampc::prove
