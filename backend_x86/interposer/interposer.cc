#include "backend_x86/interposer/interposer.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend_x86/elf_object.h"
#include "backend_x86/encoder.h"
#include "specs/bundled.h"

// From :embedded.
extern "C" const char trampc_find_next_elf[], trampc_find_next_elf_end[];

namespace trampc {
namespace {

// specs/userspace/interposer.tramp says what it is for. Any spec may use it.
constexpr const char* kGuard = "trampc_in_hook";
constexpr const char* kBinder = "trampc_bind";

// Local routines from one bundled spec.
class HelperMaker {
 public:
  explicit HelperMaker(const char* name) : spec_(FindBundledSpec(name).value_or(Spec())) {}

  // `addresses` has a symbol for each of those inputs.
  Routine Make(const std::string& symbol, const std::map<std::string, std::string>& addresses) {
    Case input(spec_);
    for (size_t i = 0; i < spec_.inputs.size(); ++i) {
      if (addresses.contains(spec_.inputs[i].name))
        input.inputs[i] = input.MakeSymbol(addresses.at(spec_.inputs[i].name));
    }
    compiler_.Compile(input);
    Routine routine = MakeRoutine(symbol, compiler_.instance(), compiler_.code());
    routine.is_local = true;
    return routine;
  }

 private:
  const Spec spec_;
  Compiler compiler_{spec_};
};

}  // namespace

std::string NextDefinitionOf(const std::string& symbol) { return "trampc_next." + symbol; }

bool IsNeededByInterposer(const std::string& symbol) {
  return symbol == "dl_iterate_phdr" || symbol == "dlclose";
}

std::string FormatInterposer(std::vector<Interposed> functions) {
  std::vector<Routine> routines;
  std::vector<std::string> kept_words;
  HelperMaker next_definitions("next-definition");
  for (Interposed& function : functions) {
    Routine& trampoline = function.trampoline;
    const std::string& version = function.version;
    const std::string name = trampoline.symbol;
    if (!version.empty()) trampoline.symbol.append("@@").append(version);
    for (Routine::Target& target : trampoline.targets) {
      // Hooks are told the address that the program knows the function by.
      if (target.symbol == NextDefinitionOf(name) && !target.is_entered)
        target.symbol = trampoline.symbol;
      target.is_thread_offset = target.symbol == kGuard;
    }
    routines.push_back(std::move(trampoline));
    const std::string wanted = "trampc_wanted." + name;
    routines.push_back(next_definitions.Make(
        NextDefinitionOf(name), {{"kept", kept_words.emplace_back("trampc_kept." + name)},
                                 {"wanted", wanted},
                                 {"binder", kBinder}}));
    routines.back().strings[wanted] = fmt::format("{}{}{}", name, '\0', version);
  }
  routines.push_back(HelperMaker("stub-resolver").Make(kBinder, {{"resolve", "trampc_find_next"}}));
  // These are reached only by direct jumps, and return to where the trampoline's call would.
  for (Routine& routine : routines) {
    if (routine.is_local) routine.cet_features = kIndirectBranchTracking | kShadowStack;
  }

  ElfBuilder object = BuildElfObject(routines);
  const auto add_word = [&](const ElfBuilder::SectionKind& kind, const std::string& symbol,
                            int type) {
    object.Define(symbol, object.Append(kind, BytesOf(uint64_t{0}), 8), 8,
                  ELF64_ST_INFO(STB_LOCAL, type));
  };
  for (const std::string& word : kept_words)
    add_word({"trampc_next", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE}, word, STT_OBJECT);
  add_word({".tbss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE | SHF_TLS}, kGuard, STT_TLS);
  object.Merge({trampc_find_next_elf, trampc_find_next_elf_end});
  return std::move(object).Write();
}

std::string FormatVersionScript(const std::vector<Interposed>& functions) {
  std::map<std::string, std::string> names;  // By version.
  for (const auto& [trampoline, version] : functions) {
    if (!version.empty()) names[version] += fmt::format("  \"{}\";\n", trampoline.symbol);
  }
  std::string script;
  for (const auto& [version, lines] : names)
    script += fmt::format("{} {{\n{}}};\n", version, lines);
  return script.empty() ? "{ global: *; };\n" : script;
}

}  // namespace trampc
