#include "compiler/audit/lift/trial.h"

#include <algorithm>

#include "backend_x86/encoder.h"

namespace trampc::audit {

Trial TryText(const Language& language, const std::string& text, uint64_t origin) {
  try {
    const Spec spec = language.resolve(text);
    const Case input(spec);
    Compiler compiler(spec);
    if (const std::optional<Refusal> refusal = compiler.Compile(input))
      return {Diagnostic{"refused", {}, refusal->Text()}};
    const Instance& instance = compiler.instance();
    Trial trial{.code = ToMachineCode(compiler.code(), input, origin)};
    trial.bytes_by_line.resize(std::ranges::count(text, '\n') + 2);
    for (size_t i = 0; i < instance.code.size(); ++i) {
      const Statement& source = instance.SourceOf(instance.code[i]);
      const Span span = source.use ? UsesOf(spec, source).back() : source.span;
      trial.bytes_by_line[span.line] += compiler.code().BytesOf(i).size();
    }
    return trial;
  } catch (const InputError& error) {
    return {error.diagnostic()};
  }
}

}  // namespace trampc::audit
