#include "compiler/diff/translate.h"

#include <fmt/format.h>

#include <utility>

#include "compiler/diff/difference.h"

namespace trampc::diff {

Translator::Translator(const Spec& from, const Spec& to) : from_(from), to_(to) {
  for (const Field& input : to.inputs) sources_.push_back(IndexOf(from.inputs, input.name));
  for (const std::string& name : from.names)
    names_.push_back(std::ranges::find(to.names, name) - to.names.begin());
  for (const Record& record : to.records) {
    auto& by_source = field_sources_.emplace_back();
    for (const Record& source : from.records) {
      std::vector<uint32_t>& fields = by_source.emplace_back();
      for (const Field& field : record.fields) fields.push_back(IndexOf(source.fields, field.name));
    }
  }
}

void Translator::Fail(const Field& field, const std::string& owner, const std::string& reason) {
  const std::string name = owner.empty() ? field.name : owner + "." + field.name;
  if (!misfit_) misfit_ = Misfit{name, fmt::format("`{}` {}", name, reason), field.span};
}

Value Translator::Keep(Kind kind, std::vector<Value> items) {
  if (keeper_ == nullptr) return Value::Of(kind, items_.emplace_back(std::move(items)));
  return kind == Kind::kList ? keeper_->MakeList(std::move(items))
                             : keeper_->MakeRecord(std::move(items));
}

Value Translator::Absent(const Field& field, const std::string& owner) {
  if (field.fallback != kNoExpr || field.is_offset) return {};
  if (keeper_ != nullptr && field.domain.is_address && field.domain.type.kind == Kind::kWord)
    return keeper_->MakeSymbol(owner.empty() ? field.name : owner + "." + field.name);
  if (keeper_ == nullptr) Fail(field, owner, "must be given");
  return {};
}

bool Translator::AddUser(const Value& record, const Domain& domain) {
  bool has_address = false;
  for (uint32_t i = 0; record.kind == Kind::kRecord && i < record.size; ++i) {
    const Value& value = record.items[i];
    if (!from_.records[domain.type.detail].fields[i].domain.is_address ||
        value.kind != Kind::kWord || (value.symbol == 0 && value.number == 0))
      continue;
    users.addresses.emplace(value.symbol, value.number);
    has_address = true;
  }
  return has_address;
}

Value Translator::Convert(const Value& value, const Field& source, const Field& to,
                          const std::string& owner) {
  const Domain& from = source.domain;
  const Domain& domain = to.domain;
  if (value.kind == Kind::kNone || std::ranges::count(ignored, &to) > 0) return Absent(to, owner);
  const bool is_default = value.kind <= Kind::kInt && to.fallback != kNoExpr &&
                          to_.exprs[to.fallback].op == Op::kConstant &&
                          to_.exprs[to.fallback].number == value.number;
  if (!is_default && std::ranges::count(watched, &to) > 0) {
    if (std::ranges::count(given, &to) == 0) given.push_back(&to);
    users.is_everyone |= !owner.empty();
  }
  if (from.type.kind != domain.type.kind || from.type.element != domain.type.element) {
    const bool is_number = value.kind == Kind::kInt && value.number >= 0;
    if (is_number && domain.type.kind == Kind::kWord) return Value::Of(Kind::kWord, value.number);
    Fail(to, owner, "has another type");
    return {};
  }
  switch (value.kind) {
    case Kind::kBool:
      if (keeper_ == nullptr && value.number != 0 && !source.spelling.empty() &&
          source.spelling != to.spelling)
        Fail(to, owner, "is not spelled " + source.spelling);
      return value;
    case Kind::kInt:
      if (value.number < domain.low || value.number > domain.high)
        Fail(to, owner, fmt::format("is from {} to {}", domain.low, domain.high));
      return value;
    case Kind::kEnum:
      if (std::ranges::count(domain.members, names_[value.number]) > 0)
        return Value::Of(Kind::kEnum, names_[value.number]);
      if (!owner.empty() && stand_in.value_or(SIZE_MAX) < domain.members.size()) {
        has_stood_in_ = true;
        return Value::Of(Kind::kEnum, domain.members[*stand_in]);
      }
      Fail(to, owner, fmt::format("cannot be {}", from_.names[value.number]));
      return Value::Of(Kind::kEnum, names_[value.number]);
    case Kind::kList: {
      if (!owner.empty() && value.size > domain.max_length)
        Fail(to, owner, fmt::format("holds at most {} items", domain.max_length));
      std::vector<Value> items;
      items.reserve(value.size);
      for (const Value& item : value.elements()) {
        const bool may_drop = drops_hooks && !misfit_;
        const Value converted = Convert(item, source, to, owner);
        if (item.kind == Kind::kRecord && std::exchange(has_stood_in_, false)) AddUser(item, from);
        if (may_drop && misfit_ && AddUser(item, from)) {
          misfit_.reset();
        } else {
          items.push_back(converted);
        }
      }
      return Keep(Kind::kList, std::move(items));
    }
    case Kind::kRecord: {
      const Record& record = to_.records[domain.type.detail];
      const std::vector<uint32_t>& sources = field_sources_[domain.type.detail][from.type.detail];
      std::vector<Value> fields(sources.size());
      const bool was_everyone = std::exchange(users.is_everyone, false);
      for (size_t i = 0; i < sources.size(); ++i) {
        fields[i] = sources[i] == kNoIndex
                        ? Absent(record.fields[i], record.name)
                        : Convert(value.items[sources[i]],
                                  from_.records[from.type.detail].fields[sources[i]],
                                  record.fields[i], record.name);
      }
      users.is_everyone = (users.is_everyone && !AddUser(value, from)) || was_everyone;
      return Keep(Kind::kRecord, std::move(fields));
    }
    default: return value;
  }
}

std::optional<Misfit> Translator::Translate(const Case& input, Case& output) {
  items_.clear();
  misfit_.reset();
  given.clear();
  users = {};
  output = input;
  output.inputs.assign(to_.inputs.size(), {});
  const uint32_t hooks = FindHooksInput(to_);
  for (uint32_t i = 0; i < to_.inputs.size(); ++i) {
    if (sources_[i] != kNoIndex && input.inputs[sources_[i]].kind != Kind::kNone) {
      output.inputs[i] =
          Convert(input.inputs[sources_[i]], from_.inputs[sources_[i]], to_.inputs[i], "");
    } else if (i != hooks) {
      output.inputs[i] = Absent(to_.inputs[i], "");
    }
  }
  // A set is given as a list, in which a name that the spec does not know is an error.
  for (uint32_t i = 0; i < from_.inputs.size(); ++i) {
    const Field& member = from_.inputs[i];
    if (!member.in_set || input.inputs[i].number == 0) continue;
    const auto twin = std::ranges::find(sources_, i);
    if (twin == sources_.end()) Fail({member.name}, "", "is not known");
  }
  return misfit_;
}

std::optional<Case> Translator::Copy(const Case& input) {
  Case output = input;
  keeper_ = &output;
  const bool fits = !Translate(input, output);
  keeper_ = nullptr;
  return fits ? std::optional(output) : std::nullopt;
}

}  // namespace trampc::diff
