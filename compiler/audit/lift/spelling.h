// How the language writes one instruction so that it gets the same bytes.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/audit/lift/lift.h"
#include "compiler/isa/decode.h"

namespace trampc::audit {

// With its folder, so that no file beside the spec is taken for it.
inline constexpr const char* kImportOfPrelude = "import \"prelude/system\"\n";

struct Spelling {
  std::string lead;      // Prefixes that the language lacks, in hex, for a `bytes` in front.
  std::string mnemonic;  // With any `lock` or `rep`.
  std::string suffix;    // With its dot.
  std::vector<isa::Operand> operands;
  bool is_sized = false;       // Its memory needs byte(), word() or the like.
  bool needs_prelude = false;  // The mnemonic is a block.
};

// A text for the number of an operand, or nothing to leave it a number.
using NumberNamer = std::function<std::optional<std::string>(const isa::Operand&)>;

// `slot`, unless empty, is written for the operand that is memory.
std::string WriteInstruction(const Spelling& spelling, const NumberNamer& name,
                             const std::string& slot = "");
// Such as `dword(place)`; or just `place`, for a width that has no function.
std::string WithWidth(const std::string& place, int64_t width);
// Null if the operand's number is no reference.
const Reference* ReferenceOf(const Piece& piece, const isa::Operand& operand);

class Speller {
 public:
  Speller(const Language& language, const MachineCode& code) : language_(language), code_(code) {}

  // Nothing if the language lacks it. A jump to a label always has its suffix.
  std::optional<Spelling> Spell(const Piece& piece);

 private:
  std::optional<Spelling> Search(const Piece& piece) const;
  // How many bytes of the piece precede those that this emits; nothing if it emits others.
  std::optional<size_t> Try(const Piece& piece, const Spelling& spelling) const;

  const Language& language_;
  const MachineCode& code_;
  std::map<std::string, std::optional<Spelling>> known_;
};

}  // namespace trampc::audit
