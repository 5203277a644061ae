#include "cli/linkable_output.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend_x86/assembly.h"
#include "backend_x86/elf_object.h"
#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

constexpr const char* kBanner = "/* Made by `trampc emit`. Change its inputs, not this file. */\n";

// A trampoline for a patched function returns into it, or calls it past its first bytes.
bool StandsInForFunction(Compiler& compiler) {
  const Instance& instance = compiler.instance();
  const Spec& spec = *instance.spec;
  const auto enters_body_late = [&](const Instruction& instruction) {
    const CalleeId callee = instance.SourceOf(instruction).callee;
    return instruction.a.kind == Kind::kWord && instruction.a.symbol != 0 &&
           instruction.a.number != 0 && callee && spec[callee].is_original();
  };
  return !compiler.evaluator().Holds(spec.setting(Setting::kPatchSite).value) &&
         std::ranges::none_of(instance.code, enters_body_late);
}

// A linker puts the code anywhere. If the case gives its address, the user has other plans.
void RejectDefaultOrigin(const Compiler& compiler) {
  const Spec& spec = *compiler.instance().spec;
  const SettingValue& origin = spec.setting(Setting::kOrigin);
  if (!compiler.instance().encoding.origin.is_constant() ||
      spec.exprs[origin.value].op != Op::kInput ||
      compiler.instance().input->inputs[spec.exprs[origin.value].number].kind != Kind::kNone)
    return;
  Instance anywhere = compiler.instance();
  anywhere.encoding.origin = {};
  Encoder encoder;
  encoder.Encode(anywhere);
  if (encoder.code().relocations.size() == compiler.code().relocations.size()) return;
  throw InputError({"missing-address", spec.Locate(origin.span),
                    "this code is right only at its default `origin`, and a linker puts it "
                    "elsewhere; remove `origin` and the defaults of the addresses"});
}

}  // namespace

uint32_t FindBodyInput(const Spec& spec) {
  for (uint32_t i = 0; i < spec.inputs.size(); ++i) {
    const CalleeId callee = spec.inputs[i].domain.callee;
    if (callee && spec[callee].is_original()) return i;
  }
  return kNoIndex;
}

Case WithBodyNamed(const Spec& spec, const GivenCase& given, bool is_wrapped) {
  Case input = given.input;
  const uint32_t index = FindBodyInput(spec);
  if (index == kNoIndex || given.symbol.empty()) return input;
  Value& body = input.inputs[index];
  if (body.symbol != 0 && input.SymbolName(body.symbol) == spec.inputs[index].name)
    body = input.MakeSymbol((is_wrapped ? "__real_" : "") + given.symbol);
  return input;
}

bool LinkableOutput::Handles(const std::string& format) {
  return format == "object" || format == "asm" || format == "header" || format == "wrap-flags";
}

LinkableOutput::LinkableOutput(const Spec& spec, const Arguments& arguments, Output& output)
    : spec_(spec),
      format_(arguments.One("--format")),
      wraps_(arguments.Has("--wrap") || format_ == "wrap-flags"),
      symbol_(arguments.One("--symbol")),
      output_(output) {
  if (wraps_ && FindBodyInput(spec) == kNoIndex)
    throw UsageError(
        fmt::format("--wrap needs an input of type code(original); {} has none", spec.name));
  if (wraps_ && !symbol_.empty()) throw UsageError("give either --wrap or --symbol");
  if (!symbol_.empty() && !Handles(format_))
    throw UsageError("--symbol needs --format object, asm or header");
  if (format_ == "asm" || format_ == "header") output_.Write(kBanner);
  if (format_ == "header") output_.Write(header_.emplace(spec).Preamble());
}

Case LinkableOutput::Bind(const GivenCase& given) const {
  if (wraps_ && given.symbol.empty())
    throw InputError({"case", given.origin.Locate(), "--wrap needs the function's name"});
  return wraps_ || Handles(format_) ? WithBodyNamed(spec_, given, wraps_) : given.input;
}

void LinkableOutput::Add(const GivenCase& given, Compiler& compiler) {
  if (wraps_ && !StandsInForFunction(compiler)) {
    throw UsageError(
        fmt::format("{} is entered from a patched function, so it cannot --wrap one", spec_.name));
  }
  if (!Handles(format_)) return;
  const std::string symbol = wraps_                 ? "__wrap_" + given.symbol
                             : !symbol_.empty()     ? symbol_
                             : given.symbol.empty() ? "trampoline"
                                                    : "trampoline_" + given.symbol;
  if (!symbols_.insert(symbol).second) {
    throw InputError({"duplicate", given.origin.Locate(),
                      fmt::format("two trampolines would be named `{}`", Clip(symbol))});
  }
  const Instance& instance = compiler.instance();
  if (header_) {
    const std::string& name = spec_.signature.group.empty()
                                  ? symbol
                                  : *compiler.evaluator().Input(spec_.signature.name).text;
    return output_.Write(header_->Describe(name.empty() ? symbol : name, *instance.input));
  }
  RejectDefaultOrigin(compiler);
  routines_.push_back(MakeRoutine(symbol, instance, compiler.code()));
  if (format_ == "asm") output_.Write(FormatAssembly(routines_.back(), instance));
  if (format_ == "wrap-flags") output_.Write(fmt::format("--wrap={}\n", given.symbol));
}

void LinkableOutput::Finish() {
  if (format_ == "asm") output_.Write(FormatAssemblyNotes(routines_));
  if (format_ == "object") output_.Write(FormatElfObject(routines_));
}

}  // namespace trampc::cli
