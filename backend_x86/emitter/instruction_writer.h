// The C that appends one instruction or directive, whose operands have known shapes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend_x86/emitter/forms.h"
#include "backend_x86/emitter/value_writer.h"

namespace trampc::emitter {

// An instruction with one choice for each register that is not known.
struct Variant {
  std::vector<SizedRegister> registers;    // In the order of OpenRegisters.
  std::optional<Instruction> instruction;  // Nothing if an address cannot have them.
};

// Those of the operands that may be more than one.
std::vector<CValue> OpenRegisters(const std::vector<Place>& operands);
std::vector<Variant> VariantsOf(const Spec& spec, StatementId id,
                                const std::vector<Place>& operands);

class InstructionWriter {
 public:
  InstructionWriter(const Spec& spec, const SpecText& text, Definitions& definitions)
      : spec_(spec), text_(text), definitions_(definitions), learner_(spec) {}

  // A slot's number is its displacement by now.
  std::string WriteMachine(StatementId id, const std::vector<Place>& operands,
                           const Encoding& encoding);
  std::string WritePadding(StatementId id, const CValue& length);

 private:
  struct Helper;

  std::string WriteJump(StatementId id, const Place& label);
  std::string WriteVariant(const Variant& variant, const Helper& helper);
  std::string WriteSwitch(std::span<const Variant> variants, size_t depth, const Helper& helper);

  const Spec& spec_;
  const SpecText& text_;
  Definitions& definitions_;
  FormLearner learner_;
  std::map<std::string, std::string> bodies_;  // By all that decides one.
};

// Statements that append these bytes.
std::string Put(std::span<const uint8_t> bytes);

}  // namespace trampc::emitter
