#include "compiler/check/search/shrink.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "compiler/check/search/argument_types.h"
#include "compiler/instantiate/work_limit.h"

namespace trampc {
namespace search {
namespace {

constexpr size_t kShrinkingSteps = 100'000'000;
constexpr size_t kMostElementsToPair = 32;
constexpr size_t kElementWeight = 64;

// The types that read best in a witness.
constexpr auto kPlainTypes = std::to_array<ArgumentType>(
    {{0}, {8}, {4}, {8, "s"}, {16}, {16, "", true}, {16, "", true, 16}, {24, "", true}});

// Words count most, and plain `long`s are the easiest words to read.
size_t TypeWeight(int64_t size, bool is_struct, size_t other_fields) {
  const bool is_odd =
      !is_struct && size != 0 && (size > 16 || !std::has_single_bit<uint64_t>(size));
  return (size + 7) / 8 * kElementWeight + (size != 8 && size != 0 ? 8 : 0) + (is_struct ? 8 : 0) +
         (is_odd ? 24 : 0) + 12 * other_fields;
}

size_t TypeWeight(const Draft& argument) {
  size_t given = 0;
  for (const size_t field :
       {argument_field::kUnion, argument_field::kAlign, argument_field::kClasses})
    given += argument.items[field].is_given();
  return TypeWeight(argument.items[argument_field::kSize].value.number,
                    argument.items[argument_field::kStruct].value.number != 0, given);
}

size_t WeightOf(const Spec& spec, const Field& field, const Value& value) {
  if (value.kind == Kind::kNone) return 0;
  const Domain& domain = field.domain;
  size_t weight = field.fallback != kNoExpr ? 4 : 0;
  if (value.kind == Kind::kList) {
    for (const Value& item : value.elements())
      weight += (domain.type.detail == kArgumentRecord ? 1 : kElementWeight) +
                WeightOf(spec, field, item);
  } else if (value.kind == Kind::kRecord) {
    const bool is_argument = domain.type.detail == kArgumentRecord;
    if (is_argument)
      weight += TypeWeight(value.items[argument_field::kSize].number,
                           value.items[argument_field::kStruct].number != 0, 0);
    for (uint32_t i = is_argument ? argument_field::kUnion : 0; i < value.size; ++i)
      weight += WeightOf(spec, spec.records[domain.type.detail].fields[i], value.items[i]);
  } else if (value.kind == Kind::kEnum) {
    weight += std::ranges::find(domain.members, value.number) - domain.members.begin();
  } else if (value.kind != Kind::kText) {
    weight += std::bit_width<uint64_t>(value.number < 0 ? ~value.number : value.number);
  }
  return weight;
}

class Shrinker {
 public:
  Shrinker(const Spec& spec, Case input, const std::function<bool(const Case&)>& still_shows)
      : spec_(spec),
        still_shows_(still_shows),
        whole_(DraftOf(spec, input)),
        best_(std::move(input)) {}

  Case Run() && {
    const WorkLimit limit(kShrinkingSteps);
    try {
      do {
        has_shrunk_ = false;
        ForgetEverywhere();
        ForEachValue(whole_, [&](Draft& part) { Simplify(part); });
        if (!has_shrunk_) DropPairs();
        if (!has_shrunk_) MoveElements();
      } while (has_shrunk_);
    } catch (const WorkLimit::Reached&) {
      return best_;
    }
    return best_;
  }

 private:
  // Undoes the edit unless the case still shows.
  bool Try(Draft& part, const auto& edit) {
    Draft other = part;
    edit(other);
    std::swap(part, other);
    Case input = MakeCase(spec_, whole_);
    if (!still_shows_(input)) {
      std::swap(part, other);
      return false;
    }
    best_ = std::move(input);
    return has_shrunk_ = true;
  }

  const Field& ArgumentField(size_t index) const {
    return spec_.records[kArgumentRecord].fields[index];
  }
  bool CanForget(const Draft& part) const {
    if (!part.is_given() || part.kind() != part.field->domain.type.kind) return false;
    return HasDefault(*part.field) &&
           (part.field != &ArgumentField(argument_field::kStruct) || part.value.number == 0);
  }
  static bool IsKnownAddress(const Draft& part) {
    return part.value.kind == Kind::kWord && part.value.symbol == 0 &&
           part.field->domain.is_address;
  }

  // Much at once, for a case that gives everything: all addresses, all defaults, and each field in
  // all the records that have it.
  void ForgetEverywhere() {
    const auto forget = [&](const auto& is_chosen, Value value) {
      bool is_any = false;
      ForEachValue(whole_, [&](const Draft& part) { is_any |= is_chosen(part); });
      return is_any && Try(whole_, [&](Draft& whole) {
               ForEachValue(whole, [&](Draft& part) {
                 if (is_chosen(part)) part = {part.field, value};
               });
             });
    };
    forget(IsKnownAddress, UnknownAddress());
    forget([&](const Draft& part) { return CanForget(part) && part.kind() != Kind::kList; }, {});
    for (const Record& record : spec_.records) {
      for (const Field& field : record.fields)
        forget([&](const Draft& part) { return part.field == &field && CanForget(part); }, {});
    }
  }

  void Simplify(Draft& part) {
    const Domain& domain = part.field->domain;
    if (CanForget(part) && Try(part, [](Draft& it) { it = {it.field}; })) return;
    // These must suit one another, so they change only with the whole type.
    for (size_t i = 0; i <= argument_field::kClasses; ++i) {
      if (IsPartOfType(i) && part.field == &ArgumentField(i)) return;
    }
    switch (part.value.kind) {
      case Kind::kList: return DropElements(part);
      case Kind::kRecord: return part.is_argument() ? SimplifyType(part) : void();
      case Kind::kText:
        if (!part.text.empty()) Try(part, [](Draft& it) { it.text.clear(); });
        return;
      case Kind::kEnum:
        for (const uint32_t word : domain.members) {
          if (word == part.value.number || Try(part, [&](Draft& it) { it.value.number = word; }))
            break;
        }
        return;
      case Kind::kWord:
        if (IsKnownAddress(part)) Try(part, [](Draft& it) { it.value = UnknownAddress(); });
        if (domain.is_address) return;
        [[fallthrough]];
      case Kind::kBool: return Approach(part, 0);
      case Kind::kInt: return Approach(part, std::clamp<int64_t>(0, domain.low, domain.high));
      default: return;
    }
  }

  // The goal itself, the number after it, and then by halves.
  void Approach(Draft& part, int64_t goal) {
    const auto move_to = [&](int64_t number) {
      return number == part.value.number || Try(part, [&](Draft& it) { it.value.number = number; });
    };
    if (move_to(goal) ||
        ((goal < part.value.number || part.kind() == Kind::kWord) && move_to(goal + 1)))
      return;
    for (int64_t step = (part.value.number - goal) / 2; step != 0; step /= 2)
      move_to(part.value.number - step);
  }

  void SimplifyType(Draft& argument) {
    const int64_t bytes = argument.items[argument_field::kSize].value.number;
    std::vector<ArgumentType> types(kPlainTypes.begin(), kPlainTypes.end());
    types.push_back({bytes, "", true});
    for (const ArgumentType& type : types) {
      Draft plainer = argument;
      SetType(plainer, type);
      const bool is_void_argument =
          type.size == 0 && argument.field->domain.type.kind == Kind::kList;
      if (!is_void_argument && TypeWeight(plainer) < TypeWeight(argument) &&
          Try(argument, [&](Draft& it) { it = plainer; }))
        return;
    }
    Draft& size = argument.items[argument_field::kSize];
    if (size.value.number > 24 && !argument.items[argument_field::kAlign].is_given() &&
        argument.items[argument_field::kClasses].items.size() <= 1 &&
        argument.items[argument_field::kStruct].value.number != 0)
      Approach(size, 17);
  }

  // In ever shorter runs. Then an argument of two words may turn into two of one.
  void DropElements(Draft& list) {
    const auto at = [](Draft& it, size_t i) {
      return it.items.begin() + static_cast<ptrdiff_t>(i);
    };
    for (size_t run = std::bit_ceil(list.items.size()); run > 0; run /= 2) {
      for (size_t first = 0; first < list.items.size();) {
        const size_t end = std::min(first + run, list.items.size());
        if (!Try(list, [&](Draft& it) { it.items.erase(at(it, first), at(it, end)); })) first = end;
      }
    }
    for (size_t i = 0; i < list.items.size() && list.items.size() < list.field->domain.max_length;
         ++i) {
      if (!list.items[i].is_argument()) return;
      const int64_t words = (list.items[i].items[argument_field::kSize].value.number + 7) / 8;
      if (words != 2) continue;
      Try(list, [&](Draft& it) {
        SetType(it.items[i], {8});
        it.items.insert(at(it, i), Draft(it.items[i]));
      });
    }
  }

  // Some elements only come in pairs, and a stack argument keeps its parity only if two go.
  void DropPairs() {
    std::vector<std::pair<size_t, ptrdiff_t>> elements;
    for (size_t i = 0; i < whole_.items.size(); ++i) {
      for (ptrdiff_t k = std::ssize(whole_.items[i].items);
           whole_.items[i].kind() == Kind::kList && k-- > 0;)
        elements.emplace_back(i, k);
    }
    for (size_t a = 0; a < elements.size() && elements.size() <= kMostElementsToPair; ++a) {
      for (size_t b = a + 1; b < elements.size(); ++b) {
        const auto drop_both = [&](Draft& whole) {
          for (const auto& [input, position] : {elements[a], elements[b]})
            whole.items[input].items.erase(whole.items[input].items.begin() + position);
        };
        if (Try(whole_, drop_both)) return;
      }
    }
  }

  // Into an earlier list of the same records, where it takes the first member of each enum: a lone
  // fexit hook may do as well as an fentry one.
  void MoveElements() {
    for (size_t from = 0; from < whole_.items.size(); ++from) {
      for (size_t to = 0; to < from; ++to) {
        const Type& type = whole_.items[from].field->domain.type;
        const Type& other = whole_.items[to].field->domain.type;
        if (type.element != Kind::kRecord || other.element != Kind::kRecord ||
            type.detail != other.detail || whole_.items[from].items.size() != 1 ||
            whole_.items[to].field->domain.max_length <= whole_.items[to].items.size())
          continue;
        const auto move = [&](Draft& whole) {
          Draft& list = whole.items[to];
          list.value.kind = Kind::kList;
          list.items.push_back(whole.items[from].items[0]);
          whole.items[from].items.clear();
          list.items.back().field = list.field;
          for (Draft& part : list.items.back().items) {
            if (part.value.kind == Kind::kEnum) part.value.number = part.field->domain.members[0];
          }
        };
        if (Try(whole_, move)) return;
      }
    }
  }

  const Spec& spec_;
  const std::function<bool(const Case&)>& still_shows_;
  Draft whole_;
  Case best_;
  bool has_shrunk_ = false;
};

}  // namespace
}  // namespace search

size_t Weight(const Spec& spec, const Case& input) {
  size_t weight = 0;
  for (size_t i = 0; i < input.inputs.size(); ++i) {
    const size_t own = search::WeightOf(spec, spec.inputs[i], input.inputs[i]);
    weight += i == spec.signature.result ? own / 8 : own;
  }
  return weight;
}

std::optional<Case> ChangeOneType(const Spec& spec, const Case& input,
                                  const std::function<bool(const Case&)>& is_wanted) {
  search::Draft whole = search::DraftOf(spec, input);
  std::optional<Case> found;
  search::ForEachValue(whole, [&](search::Draft& part) {
    if (found || part.value.kind != Kind::kRecord || !part.is_argument()) return;
    const search::Draft before = part;
    for (const search::ArgumentType& type : std::span(search::kPlainTypes).subspan(1)) {
      search::SetType(part, type);
      Case other = search::MakeCase(spec, whole);
      if (!found && is_wanted(other)) found = std::move(other);
    }
    part = before;
  });
  return found;
}

Case Shrink(const Spec& spec, Case input, const std::function<bool(const Case&)>& still_shows) {
  return search::Shrinker(spec, std::move(input), still_shows).Run();
}

}  // namespace trampc
