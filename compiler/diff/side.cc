#include "compiler/diff/side.h"

#include <fmt/format.h>

#include <stdexcept>

#include "compiler/diff/difference.h"

namespace trampc::diff {
namespace {

// `twins` are the same inputs or fields in `other`.
void AddOwn(const Spec& spec, const std::vector<Field>& fields, const Spec& other,
            const std::vector<Field>& twins, std::vector<const Field*>& own) {
  for (const Field& field : fields) {
    const uint32_t twin = IndexOf(twins, field.name);
    const Type type = field.domain.type;
    if (twin == kNoIndex) {
      const bool is_address = field.domain.is_address && type.kind == Kind::kWord;
      if (!is_address && !field.is_offset && std::ranges::count(own, &field) == 0)
        own.push_back(&field);
    } else if (type.detail != kNoIndex && twins[twin].domain.type.detail != kNoIndex) {
      AddOwn(spec, spec.records[type.detail].fields, other,
             other.records[twins[twin].domain.type.detail].fields, own);
    }
  }
}

}  // namespace

std::vector<const Field*> OwnInputs(const Spec& spec, const Spec& other) {
  std::vector<const Field*> own;
  AddOwn(spec, spec.inputs, other, other.inputs, own);
  return own;
}

std::string QualifiedName(const Spec& spec, const Field& field) {
  for (const Record& record : spec.records) {
    if (std::ranges::any_of(record.fields, [&](const Field& it) { return &it == &field; }))
      return record.name + "." + field.name;
  }
  return field.name;
}

Side::Side(const Spec& shared, const Spec& own, const Spec& other)
    : spec(own),
      promises(own, other),
      translator_(shared, own),
      input_(own),
      instantiator_(own),
      examiner_(own) {
  IncludeClaims(instantiator_);
  translator_.watched = OwnInputs(own, other);
}

void Side::Stop(Obstacle cause) {
  if (cause.span.line != 0 && cause.span == spec.setting(Setting::kMaxSize).span) {
    cause.subject = "max_size";
    too_large = std::move(cause);
  } else {
    obstacle = std::move(cause);
  }
}

void Side::Compile() {
  instantiator_.Start(input_);
  if (const std::optional<Refusal> refusal = instantiator_.FindRefusal()) {
    const auto rule = std::ranges::find(spec.requirements, refusal->span, &Requirement::span);
    obstacle = {rule->name, refusal->Text(), refusal->span};
    return;
  }
  instantiator_.LayOut();
  instantiator_.Generate();
  promises.Read(instance());
  if (spec.code.empty()) return;
  if (const std::optional<Refusal> refusal = encoder_.Encode(instance())) {
    Stop({"max_distance", refusal->Text(), refusal->span});
  }
}

void Side::Observe(const Case& input) {
  obstacle.reset();
  too_large.reset();
  excused_ = {};
  if (const std::optional<Misfit> misfit = translator_.Translate(input, input_)) {
    obstacle = {misfit->subject, misfit->reason, misfit->span};
    return;
  }
  try {
    Compile();
  } catch (const SpecFault& fault) {
    Stop({std::string(CheckName(fault.check)), fault.what(), fault.span});
  } catch (const MissingInput& missing) {
    obstacle = {"inputs", missing.what()};
  }
}

Users Side::ObserveWithoutNewHooks(const Case& input, std::optional<size_t> stand_in) {
  translator_.drops_hooks = true;
  translator_.stand_in = stand_in;
  Observe(input);
  translator_.drops_hooks = false;
  translator_.stand_in.reset();
  return translator_.users;
}

std::string Side::Fingerprint() const {
  if (obstacle) return obstacle->subject;
  std::string print(code().bytes.begin(), code().bytes.end());
  for (const SlotPlace& place : instance().frame.slots) print += fmt::format(" {}", place.offset);
  for (const Relocation& relocation : code().relocations)
    print += fmt::format(" {}", relocation.symbol);
  for (const Call& call : promises.calls()) print += fmt::format(" {}", call.end);
  return print;
}

std::vector<const Field*> Side::OwnInputsThatMatter(const Case& input) {
  std::vector<const Field*> fields = translator_.given;
  if (fields.empty()) return fields;
  const std::string whole = Fingerprint();
  const auto matter = [&](std::vector<const Field*> some) {
    translator_.ignored = std::move(some);
    Observe(input);
    return Fingerprint() != whole;
  };
  // Either of two may bring about the same change.
  const std::vector<const Field*> all = fields;
  std::erase_if(fields, [&](const Field* field) { return !matter({field}); });
  if (fields.empty() && all.size() > 1 && matter(all)) fields = all;
  translator_.ignored.clear();
  Observe(input);
  return fields;
}

void Side::Excuse(const Users& users) {
  excused_ = users;
  promises.Read(instance(), users);
}

bool Side::IsExcused(const machine::Trace::Call& call) const {
  const auto is_users = [&](Register id) {
    const std::optional<machine::Address> address = trace_.sums.AddressIn(call.In(id));
    return address && excused_.Has(address->symbol, address->number);
  };
  if (excused_.is_everyone || excused_.addresses.empty()) return excused_.is_everyone;
  return excused_.Has(call.routine.address.symbol, call.routine.address.number) ||
         (!call.is_body() && std::ranges::any_of(kArgumentRegisters, is_users));
}

bool Side::Run(const machine::Contract* old) {
  trace_.Start(contract_);
  try {
    contracts_.Build(instantiator_);
    contract_ = contracts_.contract();
    if (old != nullptr) {
      contract_.passes = old->passes;
      contract_.shares = old->shares;
      contract_.red_zone = std::min(contract_.red_zone, old->red_zone);
      contract_.entry_alignment = old->entry_alignment;
      contract_.call_alignment = old->call_alignment;
      contract_.body_alignment = old->body_alignment;
    }
    if (spec.code.empty()) return true;
    annotations_.Start();
    machine_.ForgetNames();
    machine_.Run(programs_.Build(instance(), code()), contract_, annotations_, trace_,
                 trace_.faults);
    return true;
  } catch (const SpecFault& fault) {
    trace_.faults.Add(fault.check, fault.span, [&] { return Explanation{fault.what()}; });
    return false;
  }
}

std::string Side::NameOf(const machine::Trace::Call& call) const {
  if (call.routine.callee != machine::CalleeId::kNone)
    return spec.callees[static_cast<size_t>(call.routine.callee)].name;
  const machine::Address address = call.routine.address;
  std::string name = call.is_body() ? "body" : "routine";
  const auto search = [&](const auto& self, const Field& field, const Value& value) -> void {
    if (value.kind == Kind::kWord && field.domain.is_address && value.symbol == address.symbol &&
        (value.symbol != 0 || (value.number != 0 && value.number == address.number)))
      name = QualifiedName(spec, field);
    for (uint32_t i = 0; value.kind == Kind::kList && i < value.size; ++i)
      self(self, field, value.items[i]);
    for (uint32_t i = 0; value.kind == Kind::kRecord && i < value.size; ++i)
      self(self, spec.records[field.domain.type.detail].fields[i], value.items[i]);
  };
  for (size_t i = 0; i < spec.inputs.size(); ++i) search(search, spec.inputs[i], input_.inputs[i]);
  return name;
}

const Convention& Side::ConventionOf(const machine::Trace::Call& call) const {
  if (call.routine.callee == machine::CalleeId::kNone) return DefaultConvention();
  return spec.conventions[spec.callees[static_cast<size_t>(call.routine.callee)].convention];
}

Faults Side::Examine(bool explains) {
  Faults faults{explains};
  try {
    if (examiner_.LayOut(input_, false, faults)) examiner_.Run(faults);
  } catch (const std::length_error&) {
    return faults;  // The check of this spec names the limit, which bounds the comparison too.
  }
  return faults;
}

}  // namespace trampc::diff
