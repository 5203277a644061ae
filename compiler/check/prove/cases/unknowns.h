// The inputs of every case at once, each known by its path, such as "hooks[2].kind". They are made
// when first asked for, so what nothing reads costs nothing.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/check/prove/cases/signature.h"
#include "compiler/instantiate/case.h"

namespace trampc::prove {

// An address that takes the longest encodings.
inline constexpr int64_t kFarAddress = 0x7f0000000000;

// What is known to hold in every case that a spec allows.
struct Sizes {
  std::map<std::string, Integer> lengths;  // Of lists, by path.
  std::optional<Integer> words;            // Of all the arguments.
  ArgumentLimits argument;
  ArgumentLimits result;
};

// How far lists are unrolled.
struct Reach {
  size_t items = 0;
  size_t words = 0;  // Also the number of arguments.
  // Longer lists are then not left out. Less is known of them.
  bool keeps_longer = false;
  bool must_suffice = false;  // A longer list throws OutOfEffort.
};

class Unknowns {
 public:
  // Paths are those of `spec`, which also gives each its range.
  Unknowns(const Spec& spec, Solver& solver, Sizes sizes, Reach reach);

  // Null if the spec has no such input. For an element of a list, it is the list's.
  const Field* FieldAt(const std::string& path) const;

  // For anything but a list or a record. An address is a symbol, and text is its Intern().
  Term Scalar(const std::string& path);
  Number Length(const std::string& path);
  const ArgumentTerms& Argument(const std::string& path);
  // Does the case give it, rather than leave it to its default?
  Bool IsGiven(const std::string& path);
  // For a list that is too long to unroll. The answer may be anything.
  Bool Contains(const std::string& path, const Option& item);

  // Numbers each string, for the terms of enums and text.
  Number Intern(const std::string& text);
  // Equal words or addresses. From then on the addresses have values, and so may be equal.
  Bool Compare(const Option& a, const Option& b);
  // The same, but an address that nothing has compared differs from all else.
  Bool AreEqual(const Option& a, const Option& b) const;
  // Does the case give this address as 0, or as a large number, rather than as a symbol?
  Bool IsNull(const Option& address);
  Bool IsFar(const Option& address);
  const std::string& PathOf(uint32_t symbol) const { return addresses_[symbol - 1].path; }

  // How many of `count` things to unroll, of at most `most`. Unless Reach::keeps_longer, cases with
  // more are left out from now on.
  size_t Unroll(Number count, size_t most, const std::string& path);
  void Cut(const std::string& path);

  // Addresses stay symbols, unless `gives_addresses` and their values were asked for.
  Case Read(Model& model, bool gives_addresses) const;

  const Spec& spec;
  Solver& solver;
  const Sizes sizes;
  const Reach reach;
  std::set<std::string> cut;  // The lists whose longer values were left out.
  std::map<std::string, Number> lengths;
  std::map<std::pair<std::string, AbiFact>, PlacementTerms> placements;  // By signature.

 private:
  friend class CaseReader;
  struct Address {
    std::string path;
    std::optional<Number> value;
    std::optional<Bool> is_null;  // These two are for one that has no value.
    std::optional<Bool> is_far;
  };

  Term MakeScalar(const std::string& path);

  std::map<std::string, Term> scalars_;
  std::map<std::string, ArgumentTerms> arguments_;
  std::map<std::string, Bool> given_;
  std::map<std::string, std::vector<Option>> members_;
  std::vector<std::string> strings_;
  std::vector<Address> addresses_;
};

}  // namespace trampc::prove
