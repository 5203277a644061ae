// A spec file as written: no name is looked up yet.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/source/source_file.h"

namespace trampc::syntax {

struct Name {
  std::string text;
  Span span;
};

struct Term {
  enum class Kind : uint8_t {
    kNumber,
    kText,
    kReference,
    kField,          // children[0].text
    kImplicitField,  // .text
    kIndex,          // children[0][children[1]]
    kCall,           // children[0](children[1], ...)
    kKeyed,          // The argument `text: children[0]`.
    kComprehension,  // The argument `children[0] for text in children[1]`.
    kUnary,          // text is the operator.
    kBinary,         // text is the operator.
    kConditional,
    kList,
  };
  Kind kind = Kind::kNumber;
  std::string text;
  Span span;
  std::vector<Term> children;
};

// `if x`, `= x`, `for variable in x`, `at x`, ...
struct Clause {
  Name keyword;
  Name variable;
  Term value;
};

// One line between the braces of an input, record, struct, bits, frame, view or settings.
struct Member {
  enum class Kind : uint8_t { kDefinition, kRemoval, kRule };
  Kind kind = Kind::kDefinition;
  Name name;
  Term value;
  std::vector<Clause> clauses;
};

struct Statement {
  enum class Kind : uint8_t { kInstruction, kLabel, kIf, kFor, kClaim };
  Kind kind = Kind::kInstruction;
  Span span;
  Name name;  // The mnemonic, block, label or loop variable.
  Name form;  // `near` in `jne.near`.
  std::vector<Term> operands;
  std::optional<Term> result;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
  Name prefix;  // `lock` or `rep`.
};

struct Declaration {
  enum class Edit : uint8_t { kNone, kReplace, kAmend, kRemove };
  Edit edit = Edit::kNone;
  Name keyword;
  Name name;                // Empty for frame, caller and encoding.
  std::vector<Name> words;  // Parameters, the waived checks, or a requirement's error.
  std::optional<Term> value;
  std::vector<Clause> clauses;
  std::vector<Member> members;
  std::vector<Statement> body;
  std::vector<Term> message;  // A string, then the values for its {}. Also a header's operands.
};

struct File {
  std::vector<Declaration> declarations;
};

}  // namespace trampc::syntax
