// Instance -> Code.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend_x86/code.h"
#include "compiler/instantiate/instantiate.h"

namespace trampc {

class Assembler;

// Reuse one for many instances: it keeps its memory.
class Encoder {
 public:
  Encoder();
  ~Encoder();

  // Fills code(), unless it passes a limit for which the spec names an error. Throws SpecFault.
  std::optional<Refusal> Encode(const Instance& instance);
  const Code& code() const { return code_; }

 private:
  std::unique_ptr<Assembler> assembler_;
  std::vector<bool> is_short_;
  Code code_;
};

// The whole way from a case to its bytes.
class Compiler {
 public:
  explicit Compiler(const Spec& spec) : instantiator_(spec) {}

  std::optional<Refusal> Compile(const Case& input) {
    std::optional<Refusal> refusal = instantiator_.Instantiate(input);
    return refusal ? refusal : encoder_.Encode(instance());
  }

  // Where the code lies, if the spec does not say.
  void SetOrigin(uint64_t address) {
    instantiator_.default_origin = Value::Of(Kind::kWord, static_cast<int64_t>(address));
  }

  const Instance& instance() const { return instantiator_.instance(); }
  const Code& code() const { return encoder_.code(); }
  Evaluator& evaluator() { return instantiator_.evaluator(); }

 private:
  Instantiator instantiator_;
  Encoder encoder_;
};

// What must be given before the code is plain bytes, in order of first use.
std::vector<std::string> MissingAddresses(const Instance& instance, const Code& code);

}  // namespace trampc
