// Two Specs -> classified changes, each with a witness.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/check/method.h"
#include "compiler/check/prove/effort.h"
#include "compiler/instantiate/instance.h"

namespace trampc {

// The class of a change and, as the worst of those, the verdict. In rising order.
enum class Impact : uint8_t { kIdentical, kBytesOnly, kCompatible, kBreaking };

constexpr std::string_view ImpactName(Impact impact) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"identical", "bytes-only", "compatible", "breaking"});
  return kNames[static_cast<size_t>(impact)];
}

// What one spec makes of a witness.
struct Outcome {
  std::string refusal;  // If it is not empty, there is nothing else.
  Frame frame;
  size_t code_size = 0;
};

struct Example {
  std::string json;     // The case, with every address, as --cases reads it.
  std::string options;  // The same as a command line, without the addresses.
  Outcome before;
  Outcome after;
  std::vector<uint32_t> successors;       // For each old slot, the new one or kNoIndex.
  std::vector<std::string> instructions;  // A unified diff.
};

struct Change {
  std::string subject;
  Impact impact = Impact::kIdentical;  // The worst of its own and its effects'.
  std::string summary;
  std::string condition;
  Location location;
  bool in_old_spec = false;          // The location is of something that went away.
  std::vector<std::string> details;  // What else differs in the witness.
  Example witness;
  std::vector<Change> effects;
  bool breaks_by_itself = false;
  std::string accepted;  // The reason for which this break was accepted.
};

struct FindingChange {
  bool appears = false;
  bool waived = false;
  std::string check;
  std::string message;
  Location location;
};

struct Diff {
  enum class Status : uint8_t { kCompared, kAdded, kDeleted, kRenamed };

  std::shared_ptr<const Spec> before;
  std::shared_ptr<const Spec> after;
  std::string before_name;
  std::string after_name;
  Status status = Status::kCompared;

  Impact verdict = Impact::kIdentical;
  size_t configurations = 0;
  Method method = Method::kProof;  // Equal specs need no case.
  bool is_of_given_cases = false;
  // The proof stopped asking about cases whose code has a break. They may have others.
  bool has_cases_set_aside = false;
  std::vector<std::string> bounds;  // What was not covered.
  std::vector<Change> changes;      // The worst first.
  std::vector<std::string> notes;   // What fits no class, and growth past a size limit.
  std::vector<FindingChange> findings;
};

struct DiffOptions {
  bool is_quick = false;     // Only search.
  bool only_proves = false;  // For tests of the proof.
  prove::Progress progress;
};

// Over every configuration. Throws InputError.
Diff DiffSpecs(Spec before, Spec after, const DiffOptions& options = {});

// For a file that was added or deleted.
Diff DiffOfWholeSpec(const Spec& spec, Diff::Status status);

// A spec with the inputs of both, to bind cases to, and the diff of just those cases.
Spec SharedInputs(const Spec& before, const Spec& after);
Diff DiffCases(Spec before, Spec after, const std::vector<Case>& cases);

}  // namespace trampc
