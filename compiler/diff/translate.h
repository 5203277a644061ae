// Carries a case from one spec's inputs to another's, by name, as a case file would.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/instantiate/case.h"

namespace trampc::diff {

// An input, or a field of a record, that cannot take what the case gives.
struct Misfit {
  std::string subject;
  std::string reason;
  Span span;
};

// Who uses the fields that only one spec has.
struct Users {
  std::set<std::pair<uint32_t, int64_t>> addresses;  // Those of the hooks that do.
  bool is_everyone = false;  // A record with no address does, such as an argument of the function.

  bool Has(uint32_t symbol, int64_t number) const { return addresses.contains({symbol, number}); }
};

// Reuse one for many cases.
class Translator {
 public:
  Translator(const Spec& from, const Spec& to);

  // `output` shares the symbols of `input`, and lasts until the next call. What `to` does not
  // declare is dropped.
  std::optional<Misfit> Translate(const Case& input, Case& output);
  // The same, but `output` lasts, with symbols for the addresses that `from` does not declare.
  std::optional<Case> Copy(const Case& input);

  // Inputs and fields of `to` that `from` may set: those of `watched` that the last case did set
  // are in `given`, and those of `ignored` are left to their defaults.
  std::vector<const Field*> watched;
  std::vector<const Field*> given;
  std::vector<const Field*> ignored;
  Users users;               // Of those that were given, and the hooks that were dropped.
  bool drops_hooks = false;  // Those that do not fit, such as of a kind that `to` lacks.
  // With `drops_hooks`: such a hook stays, as one of the kind with this index if `to` has so many.
  std::optional<size_t> stand_in;

 private:
  Value Convert(const Value& value, const Field& source, const Field& to, const std::string& owner);
  bool AddUser(const Value& record, const Domain& domain);
  Value Absent(const Field& field, const std::string& owner);
  Value Keep(Kind kind, std::vector<Value> items);
  void Fail(const Field& field, const std::string& owner, const std::string& reason);

  const Spec& from_;
  const Spec& to_;
  std::vector<uint32_t> sources_;  // For each input of `to`.
  std::vector<uint32_t> names_;    // For each name of `from`.
  // For a record of `to` and one of `from`: the source of each field.
  std::vector<std::vector<std::vector<uint32_t>>> field_sources_;
  std::deque<std::vector<Value>> items_;
  std::optional<Misfit> misfit_;
  bool has_stood_in_ = false;
  Case* keeper_ = nullptr;
};

}  // namespace trampc::diff
