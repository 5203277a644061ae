#include "compiler/check/prove/cases/unknowns.h"

#include "compiler/check/prove/terms/division.h"
#include "compiler/source/limits.h"

namespace trampc::prove {
namespace {

// Text is only compared, and no case holds as many different ones as this.
constexpr Integer kTexts = 1 << 20;

Number AnyWord() { return Number::Unknown(INT64_MIN, INT64_MAX); }

}  // namespace

Unknowns::Unknowns(const Spec& inputs, Solver& asked, Sizes known, Reach unrolled)
    : spec(inputs), solver(asked), sizes(std::move(known)), reach(unrolled), strings_(spec.names) {}

const Field* Unknowns::FieldAt(const std::string& path) const {
  const Field* field = nullptr;
  const std::vector<Field>* fields = &spec.inputs;
  for (std::string_view rest = path; !rest.empty();) {
    const auto found = std::ranges::find_if(*fields, [&](const Field& it) {
      return rest.starts_with(it.name) &&
             (rest.size() == it.name.size() || rest[it.name.size()] == '.' ||
              rest[it.name.size()] == '[');
    });
    if (found == fields->end()) return nullptr;
    field = &*found;
    const size_t dot = rest.find('.', field->name.size());
    if (dot == std::string_view::npos) break;
    if (field->domain.type.detail == kNoIndex) return nullptr;
    fields = &spec.records[field->domain.type.detail].fields;
    rest.remove_prefix(dot + 1);
  }
  return field;
}

Number Unknowns::Intern(const std::string& text) {
  const size_t index = std::ranges::find(strings_, text) - strings_.begin();
  if (index == strings_.size()) strings_.push_back(text);
  return index;
}

Term Unknowns::MakeScalar(const std::string& path) {
  const Domain& domain = FieldAt(path)->domain;
  const Kind kind = domain.scalar_kind();
  if (kind == Kind::kBool) return Term::Of(Bool::Unknown());
  if (kind == Kind::kInt) return Term::Of(kind, Number::Unknown(domain.low, domain.high));
  if (kind == Kind::kText) return Term::Of(kind, Number::Unknown(-kTexts, kTexts));
  if (kind == Kind::kEnum)
    return Term::Of(kind, Number::OneOf({domain.members.begin(), domain.members.end()}));
  if (!domain.is_address) return Term::Of(kind, AnyWord());
  addresses_.push_back({path});
  Value symbol{.kind = Kind::kWord};
  symbol.symbol = addresses_.size();
  return Term::Of(symbol);
}

Term Unknowns::Scalar(const std::string& path) {
  const auto [known, is_new] = scalars_.try_emplace(path);
  if (is_new) known->second = MakeScalar(path);
  return known->second;
}

Number Unknowns::Length(const std::string& path) {
  const auto [known, is_new] = lengths.try_emplace(path);
  const auto measured = sizes.lengths.find(path);
  if (is_new) {
    known->second = Number::Unknown(
        0, measured != sizes.lengths.end() ? measured->second : FieldAt(path)->domain.max_length);
  }
  return known->second;
}

const ArgumentTerms& Unknowns::Argument(const std::string& path) {
  const bool is_result = !path.ends_with(']');
  ArgumentLimits limits = is_result ? sizes.result : sizes.argument;
  // Where that leaves some out, so does the limit on the words of all.
  if (!is_result && !reach.keeps_longer)
    limits.words = std::min<Integer>(limits.words, reach.words);
  return arguments_.try_emplace(path, solver, limits).first->second;
}

Bool Unknowns::IsGiven(const std::string& path) {
  const auto [known, is_new] = given_.try_emplace(path);
  if (is_new) known->second = Bool::Unknown();
  return known->second;
}

Bool Unknowns::Contains(const std::string& path, const Option& item) {
  std::vector<Option>& members = members_[path];
  for (const Option& member : members) {
    if (member.shape.symbol == item.shape.symbol && member.number == item.number)
      return member.when;
  }
  return members.emplace_back(Option{Bool::Unknown(), item.shape, item.number}).when;
}

Bool Unknowns::Compare(const Option& a, const Option& b) {
  for (const uint32_t symbol : {a.shape.symbol, b.shape.symbol}) {
    if (a.shape.symbol != b.shape.symbol && symbol != 0 && !addresses_[symbol - 1].value)
      addresses_[symbol - 1].value = AnyWord();
  }
  return AreEqual(a, b);
}

Bool Unknowns::AreEqual(const Option& a, const Option& b) const {
  if (a.shape.symbol == b.shape.symbol) return Equal(a.number, b.number);
  const auto value = [&](const Option& it) {
    return it.shape.symbol == 0 ? Number() : addresses_[it.shape.symbol - 1].value;
  };
  if (!value(a) || !value(b)) return false;
  return Equal(Wrap(*value(a) + a.number), Wrap(*value(b) + b.number));
}

Bool Unknowns::IsNull(const Option& address) {
  Address& given = addresses_[address.shape.symbol - 1];
  if (given.value) return Equal(Wrap(*given.value + address.number), 0);
  if (!given.is_null) given.is_null = Bool::Unknown();
  return *given.is_null & Equal(address.number, 0);
}

Bool Unknowns::IsFar(const Option& address) {
  Address& given = addresses_[address.shape.symbol - 1];
  if (!given.is_far) given.is_far = Bool::Unknown();
  return *given.is_far;
}

void Unknowns::Cut(const std::string& path) {
  if (reach.must_suffice) throw OutOfEffort();
  cut.insert(path);
}

size_t Unknowns::Unroll(Number count, size_t most, const std::string& path) {
  if (count.high() <= static_cast<Integer>(most)) return std::max<Integer>(count.high(), 0);
  if (!reach.keeps_longer && solver.May(count > most)) {
    Cut(path);
    solver.Assume(count <= most);
  }
  return most;
}

}  // namespace trampc::prove
