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
  IncludeClaimsOfCalls(instantiator_);
  translator_.watched = OwnInputs(own, other);
}

const Frame* Side::LayOut(const Case& input) {
  if (translator_.Translate(input, input_)) return nullptr;
  try {
    instantiator_.Start(input_);
    instantiator_.LayOut();
    return &instance().frame;
  } catch (const InputError&) {
    return nullptr;
  }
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
  std::erase_if(fields, [&](const Field* field) {
    translator_.ignored = field;
    Observe(input);
    return Fingerprint() == whole;
  });
  translator_.ignored = nullptr;
  Observe(input);
  return fields;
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
