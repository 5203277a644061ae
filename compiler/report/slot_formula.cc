#include "compiler/report/slot_formula.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

#include "compiler/report/term_text.h"

namespace trampc {
namespace {

using resolve::FindClause;
using syntax::Member;
using syntax::Term;

// A constant plus multiples of terms that depend on the inputs. It wraps rather than overflows.
class Sum {
 public:
  Sum() = default;
  explicit Sum(uint64_t constant) : constant_(constant) {}
  explicit Sum(std::string factor) : terms_{{std::move(factor), 1}} {}
  explicit Sum(const Term& term) {
    const bool is_negated = term.kind == Term::Kind::kUnary && term.text == "-";
    const Term& number = is_negated ? term.children[0] : term;
    const char* end = number.text.data() + number.text.size();
    if (number.kind == Term::Kind::kNumber &&
        std::from_chars(number.text.data(), end, constant_).ptr == end) {
      if (is_negated) constant_ = -constant_;
    } else {
      *this = Sum(FactorText(term));
    }
  }

  Sum Plus(const Sum& other, uint64_t times = 1) const {
    Sum sum = *this;
    sum.constant_ += times * other.constant_;
    for (const auto& [factor, count] : other.terms_) {
      auto same = std::ranges::find(sum.terms_, factor, &Multiple::first);
      if (same == sum.terms_.end()) same = sum.terms_.insert(same, {factor, 0});
      same->second += times * count;
    }
    std::erase_if(sum.terms_, [](const Multiple& term) { return term.second == 0; });
    return sum;
  }
  Sum Minus(const Sum& other) const { return Plus(other, -1); }
  Sum Times(const Sum& other) const {
    if (terms_.empty()) return Sum().Plus(other, constant_);
    return Sum(fmt::format("({}) * ({})", Text(), other.Text()));
  }

  // It stays as it is unless it is a constant.
  Sum RoundedUp(uint64_t step) const {
    return terms_.empty() ? Sum((constant_ + step - 1) / step * step) : *this;
  }

  // `base`, if given, is the first term.
  std::string Text(std::string base = "") const {
    const auto append = [&](uint64_t count, const std::string& factor) {
      const bool is_negative = static_cast<int64_t>(count) < 0;
      const uint64_t magnitude = is_negative ? -count : count;
      base += base.empty() ? (is_negative ? "-" : "") : (is_negative ? " - " : " + ");
      base += factor.empty()   ? std::to_string(magnitude)
              : magnitude == 1 ? factor
                               : fmt::format("{} * {}", magnitude, factor);
    };
    if (constant_ != 0 || (base.empty() && terms_.empty())) append(constant_, "");
    for (const auto& [factor, count] : terms_) append(count, factor);
    return base;
  }

 private:
  using Multiple = std::pair<std::string, uint64_t>;

  uint64_t constant_ = 0;
  std::vector<Multiple> terms_;
};

bool IsPad(const Member& slot) { return slot.value.text == "pad"; }

// The frame as compiler/instantiate lays it out, given that one slot is present.
class SymbolicFrame {
 public:
  SymbolicFrame(const resolve::Declarations& declarations, const Member& present)
      : present_(present) {
    for (const resolve::Definition* layout : declarations.All("struct")) AddStruct(*layout);
    const std::vector<Member>& members = declarations.Find("frame")->members;
    const auto rule = [&](std::string_view name) {
      return std::ranges::find_if(members, [&](const Member& member) {
        return member.kind == Member::Kind::kRule && member.name.text == name;
      });
    };
    origin = rule("entry") != members.end() ? "entry" : "rbp";
    has_dynamic_slots_ = origin == "entry" && declarations.Find("let", "dynamic") == nullptr &&
                         declarations.Find("input", "dynamic") == nullptr;
    const auto below = rule(origin) == members.end() ? members.begin() : rule(origin);
    Sum top;
    for (auto slot = below; slot != members.begin();) {
      --slot;
      top = Place(*slot, top).Plus(Room(*slot));
    }
    const bool is_stacked = std::ranges::none_of(
        members, [](const Member& slot) { return FindClause(slot.clauses, "at") != nullptr; });
    Sum bottom;
    Sum top_of_size;
    for (auto slot = below; slot != members.end(); ++slot) {
      Sum natural = bottom.Minus(Room(*slot));
      if (IsPad(*slot) && is_stacked) {
        // From here down it is simpler to count from rsp.
        natural = top_of_size.Minus(Sum("frame_size"));
        for (auto lower = slot + 1; lower < rule("rsp"); ++lower)
          natural = natural.Plus(Room(*lower));
      }
      bottom = Place(*slot, natural);
      // The slots below that line follow the last one, which `at` may have put above another.
      if (slot == rule("rsp") && !is_stacked) offsets["rsp"] = top_of_size.Minus(Sum("frame_size"));
      if (IsDynamic(*slot)) start_of_section_ = bottom;
      if (IsOrigin(*slot)) top_of_size = bottom;
    }
  }

  bool IsDynamic(const Member& slot) const {
    return has_dynamic_slots_ && slot.value.kind == Term::Kind::kIndex &&
           slot.value.children[1].text == "dynamic";
  }
  bool IsOrigin(const Member& member) const {
    return member.kind == Member::Kind::kRule || IsDynamic(member);
  }

  Sum Size(const Member& slot) const {
    if (IsPad(slot)) return Sum("padding");
    if (IsDynamic(slot)) return Sum("size(" + slot.name.text + ")");
    const Sum element = ShapeOf(slot).size;
    return slot.value.kind == Term::Kind::kIndex ? element.Times(Sum(slot.value.children[1]))
                                                 : element;
  }

  std::string origin;
  std::map<std::string, Sum> offsets;  // From `origin`, by slot and by line.

 private:
  static constexpr size_t kLongest = 2000;

  struct Shape {
    Sum size = Sum(8);
    uint64_t alignment = 8;
  };

  // Of the member, or of each of its elements.
  Shape ShapeOf(const Member& member) const {
    const bool is_array = member.value.kind == Term::Kind::kIndex;
    const auto found = shapes_.find((is_array ? member.value.children[0] : member.value).text);
    return found != shapes_.end() ? found->second : Shape();
  }

  void AddStruct(const resolve::Definition& layout) {
    Shape whole{Sum(), 1};
    for (const Member& member : layout.members) {
      const syntax::Clause* at = FindClause(member.clauses, "at");
      const uint64_t alignment = ShapeOf(member).alignment;
      whole.size =
          (at != nullptr ? Sum(at->value) : whole.size.RoundedUp(alignment)).Plus(Size(member));
      whole.alignment = std::max(whole.alignment, alignment);
    }
    // Nested formulas could double with each struct.
    whole.size = whole.size.Text().size() < kLongest ? whole.size.RoundedUp(whole.alignment)
                                                     : Sum("size(" + layout.name.text + ")");
    shapes_[layout.name.text] = whole;
  }

  // Nothing if the slot is sure to be present.
  std::optional<std::string> Doubt(const Member& slot) const {
    const syntax::Clause* condition = FindClause(slot.clauses, "if");
    const syntax::Clause* given = FindClause(present_.clauses, "if");
    if (condition == nullptr ||
        (given != nullptr && TermText(given->value) == TermText(condition->value)))
      return std::nullopt;
    return ConditionText(condition->value);
  }

  Sum IfPresent(const Member& slot, const Sum& present, const Sum& absent) const {
    const std::optional<std::string> doubt = Doubt(slot);
    return doubt ? Sum(fmt::format("({} ? {} : {})", *doubt, present.Text(), absent.Text()))
                 : present;
  }

  Sum Room(const Member& slot) const {
    return slot.kind == Member::Kind::kDefinition ? IfPresent(slot, Size(slot), Sum()) : Sum();
  }

  Sum Place(const Member& slot, const Sum& natural) {
    const syntax::Clause* at = FindClause(slot.clauses, "at");
    // An absent slot takes no room, so its `natural` place is where the last one ended.
    Sum offset =
        at != nullptr ? IfPresent(slot, start_of_section_.Plus(Sum(at->value)), natural) : natural;
    return offsets[slot.name.text] = std::move(offset);
  }

  const Member& present_;
  bool has_dynamic_slots_ = false;
  Sum start_of_section_;
  std::map<std::string, Shape> shapes_ = {
      {"u8", {Sum(1), 1}}, {"u16", {Sum(2), 2}}, {"u32", {Sum(4), 4}}};
};

}  // namespace

std::string SlotFormula::Text() const {
  return fmt::format("{}\naddress  {}\nsize     {}\npresent  {}", declaration,
                     fmt::join(addresses, "\naddress  "), size,
                     condition.empty() ? "always" : "if " + condition);
}

SlotFormula FormulaOfSlot(const resolve::Declarations& declarations, const std::string& name) {
  const Member& slot =
      *std::ranges::find_if(declarations.Find("frame")->members,
                            [&](const Member& member) { return member.name.text == name; });
  const SymbolicFrame frame(declarations, slot);
  const Sum& offset = frame.offsets.at(name);
  const syntax::Clause* condition = FindClause(slot.clauses, "if");
  SlotFormula formula{fmt::format("{}: {}", name, TermText(slot.value)),
                      {offset.Text(frame.origin)},
                      frame.Size(slot).Text(),
                      condition != nullptr ? TermText(condition->value) : ""};
  for (const Member& other : declarations.Find("frame")->members) {
    if (frame.origin != "entry" || !frame.IsOrigin(other) || other.name.text == "entry" ||
        &other == &slot)
      continue;
    const std::string address =
        offset.Minus(frame.offsets.at(other.name.text)).Text(other.name.text);
    if (address.find("size(") == std::string::npos) formula.addresses.push_back(address);
  }
  for (const resolve::Definition* view : declarations.All("view")) {
    const syntax::Clause* at = FindClause(view->clauses, "at");
    if (at == nullptr || !frame.offsets.contains(at->value.text)) continue;
    formula.addresses.push_back(
        offset.Minus(frame.offsets.at(at->value.text)).Text(view->name.text));
  }
  return formula;
}

}  // namespace trampc
