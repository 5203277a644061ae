// Carries a case from one spec's inputs to another's, by name, as a case file would.
#pragma once

#include <deque>
#include <optional>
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
  // are in `given`, and `ignored` is left to its default.
  std::vector<const Field*> watched;
  std::vector<const Field*> given;
  const Field* ignored = nullptr;

 private:
  Value Convert(const Value& value, const Field& source, const Field& to, const std::string& owner);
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
  Case* keeper_ = nullptr;
};

}  // namespace trampc::diff
