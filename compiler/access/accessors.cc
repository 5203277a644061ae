#include "compiler/access/accessors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

std::string NameAccessor(const View& view, const AcceptedAccess& accepted) {
  const auto& [access, cell] = accepted;
  std::string name =
      fmt::format("{}_{}_{}", view.name, access.is_write ? "write" : "read", cell->name);
  std::erase(name, ']');
  std::ranges::replace_if(
      name, [](char letter) { return letter == '.' || letter == '['; }, '_');
  if (access.size == cell->size) return name;
  return fmt::format("{}_u{}_at{}", name, 8 * access.size, access.offset - cell->offset);
}

Value Sized(Register id, int64_t size) {
  return Value::Of(SizedRegister{id, static_cast<uint8_t>(size)});
}

}  // namespace

std::vector<Accessor> ListAccessors(const FlatView& view) {
  std::vector<Accessor> accessors;
  std::map<std::string, const Cell*> named;
  for (const AcceptedAccess& accepted : view.Accepted()) {
    accessors.push_back({NameAccessor(view.view(), accepted), accepted});
    const auto [first, is_new] = named.emplace(accessors.back().name, accepted.cell);
    if (is_new) continue;
    throw InputError(
        {"duplicate",
         view.spec().Locate(accepted.cell->row->span),
         fmt::format("`{}` and `{}` would both have an accessor named `{}`",
                     Clip(accepted.cell->name), Clip(first->second->name), Clip(first->first)),
         {{view.spec().Locate(first->second->row->span), "the other is here"}}});
  }
  return accessors;
}

AccessorInstantiator::AccessorInstantiator(Spec spec)
    : spec_(std::move(spec)),
      symbols_(spec_),
      instance_{.spec = &spec_, .input = &symbols_, .encoding = {.max_size = limits::kCodeBytes}} {}

const Instance& AccessorInstantiator::Instantiate(const AcceptedAccess& accepted,
                                                  const Route& route) {
  spec_.code = {{.span = accepted.cell->row->span}};
  instance_.code.clear();
  Add("endbr64");
  for (const Displacement& pointer : route.pointers) Add("mov", Sized(kRdi, 8), Memory(pointer, 8));
  if (accepted.access.is_write) {
    Write(accepted.access.size, route.value);
  } else {
    Read(accepted, route.value);
  }
  Add("ret");
  return instance_;
}

void AccessorInstantiator::Add(std::string_view mnemonic, Value a, Value b) {
  instance_.code.push_back({Action::Of(mnemonic), StatementId(0), a, b});
}

Value AccessorInstantiator::Memory(const Displacement& displacement, int64_t size) {
  Value memory{.kind = Kind::kMemory, .reg = kRdi, .width = static_cast<uint8_t>(size)};
  memory.number = displacement.known;
  if (!displacement.missing.empty()) {
    memory.symbol =
        symbols_.MakeSymbol(fmt::to_string(fmt::join(displacement.missing, "+"))).symbol;
  }
  return memory;
}

void AccessorInstantiator::Read(const AcceptedAccess& accepted, const Displacement& place) {
  const int64_t loaded = accepted.Performed().size;
  Add("mov", Sized(kRax, loaded), Memory(place, loaded));
  if (accepted.shift() != 0)
    Add("shr", Sized(kRax, loaded == 8 ? 8 : 4), Value::Int(accepted.shift()));
  if (accepted.access.size < 4) {
    Add("and", Sized(kRax, 4), Value::Int(static_cast<int64_t>(accepted.mask())));
  } else if (accepted.is_narrow_read() && accepted.shift() == 0) {
    Add("mov", Sized(kRax, 4), Sized(kRax, 4));  // Clears the upper half.
  }
}

void AccessorInstantiator::Write(int64_t size, const Displacement& place) {
  if (size < 4) Add("mov", Sized(kRax, 4), Sized(kRsi, 4));
  Add("mov", Memory(place, size), Sized(size < 4 ? kRax : kRsi, size));
}

}  // namespace trampc
