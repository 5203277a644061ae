#include "tests/machine/checked_code.h"

#include <fmt/format.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "backend_x86/encoder.h"
#include "compiler/abi/prototype.h"
#include "compiler/cases/case_options.h"
#include "compiler/check/given_case.h"
#include "compiler/resolve/resolve.h"
#include "tests/machine/real_run.h"

namespace trampc::testing {
namespace {

Spec Resolve(const std::string& text) {
  const auto read = [&](const std::string& path) {
    return path == "random.tramp" ? std::optional(text) : std::nullopt;
  };
  return ResolveSpec("random.tramp", {read, {}});
}

Case CaseFor(const Spec& spec, const Trampoline& trampoline, const Processor& processor) {
  Json object = Json::object();
  ApplySignature(spec, ParsePrototype(trampoline.function.prototype, "prototype"), object);
  if (trampoline.knows_addresses) {
    object["image"] = processor.code_address();
    object[std::string(kBodyName)] = RoutineAddress(processor, kBodyName);
    for (size_t i = 0; i < trampoline.hooks.size(); ++i) {
      object[HookName(i)] = RoutineAddress(processor, HookName(i));
    }
  }
  return BindCase(spec, object, {});
}

void Link(const Code& code, const Case& input, const Processor& processor, CheckedCode& checked) {
  checked.bytes = code.bytes;
  for (const Relocation& relocation : code.relocations) {
    uint64_t value = relocation.addend;
    if (relocation.symbol != 0)
      value += RoutineAddress(processor, input.SymbolName(relocation.symbol));
    if (relocation.is_relative()) value -= processor.code_address() + relocation.offset;
    const bool is_whole = relocation.kind == Relocation::Kind::kAbsolute64;
    if (!is_whole && !std::in_range<int32_t>(static_cast<int64_t>(value))) {
      checked.error = "an address does not fit its field";
    }
    std::memcpy(&checked.bytes[relocation.offset], &value, is_whole ? 8 : 4);
  }
}

bool IsOnPrinciple(const Finding& finding) {
  return finding.check == Check::kUnwritten || finding.check == Check::kSpoiled ||
         (finding.check == Check::kStackPointer &&
          finding.explanation.message.find(" lies below ") != std::string::npos);
}

void Object(const Spec& spec, const Case& input, CheckedCode& checked) {
  Examiner examiner(spec);
  CheckReport report;
  CheckGivenCase(spec, examiner, input, {}, report);
  using enum Objection::Ground;
  for (const Finding& finding : report.findings) {
    checked.objections.push_back({IsOnPrinciple(finding) ? kPrinciple : kOther,
                                  fmt::format("{}: {} (line {})", CheckName(finding.check),
                                              finding.explanation.message, finding.span.line)});
  }
  for (const std::string& bound : report.bounds) {
    const bool is_of_xsaveopt = bound.find("in the area already") != std::string::npos;
    checked.objections.push_back({is_of_xsaveopt ? kXsaveopt : kOther, "bound: " + bound});
  }
}

}  // namespace

CheckedCode EmitAndCheck(const Trampoline& trampoline, const Processor& processor) {
  CheckedCode checked;
  try {
    const Spec spec = Resolve(SpecText(trampoline));
    const Case input = CaseFor(spec, trampoline, processor);
    Compiler compiler(spec);
    if (compiler.Compile(input)) return {.error = "the spec refuses the case"};
    Link(compiler.code(), input, processor, checked);
    Object(spec, input, checked);
  } catch (const InputError& error) {
    checked.error = error.what();
  }
  return checked;
}

}  // namespace trampc::testing
