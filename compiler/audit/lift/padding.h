// The forms of `nop` that a stub pads with.
#pragma once

#include <string>
#include <vector>

#include "compiler/audit/lift/lift.h"
#include "compiler/audit/lift/outline.h"

namespace trampc::audit {

class Padding {
 public:
  // Of several forms of one length, takes the commonest.
  Padding(const Language& language, const MachineCode& code, const Outline& outline);

  // Does `nop N` emit the piece?
  bool Emits(const Piece& piece) const;
  // `nop N` repeats the form of this length, and then ends with a shorter one.
  size_t longest() const { return forms_.size(); }
  // The member of `encoding`; empty if the default forms will do.
  std::string Setting() const;

 private:
  const MachineCode& code_;
  std::vector<std::string> forms_;  // In hex, for 1, 2, 3, ... bytes.
  bool is_default_ = true;
};

}  // namespace trampc::audit
