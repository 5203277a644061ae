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
// The loader gives a caller that asks for no version the first one that a file defines, even if it
// is hidden. So this comes first, and no other caller asks for it.
constexpr const char* kUnversioned = "TRAMPC_UNVERSIONED";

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
    // It returns to where its caller's call would, and has `endbr64` if a pointer may lead to it.
    routine.cet_features = kIndirectBranchTracking | kShadowStack;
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
  const auto add_way_to = [&](const std::string& symbol, const std::string& name,
                              const std::string& version) {
    const std::string label = version.empty() ? name : fmt::format("{}.{}", name, version);
    const std::string wanted = "trampc_wanted." + label;
    routines.push_back(
        next_definitions.Make(symbol, {{"kept", kept_words.emplace_back("trampc_kept." + label)},
                                       {"wanted", wanted},
                                       {"binder", kBinder}}));
    routines.back().strings[wanted] = fmt::format("{}{}{}", name, '\0', version);
  };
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
    add_way_to(NextDefinitionOf(name), name, version);
    if (!function.for_unversioned.empty()) {
      add_way_to(name, name, function.for_unversioned);
      routines.back().symbol.append("@").append(kUnversioned);
      routines.back().is_local = false;
    }
  }
  routines.push_back(HelperMaker("stub-resolver").Make(kBinder, {{"resolve", "trampc_find_next"}}));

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
  std::string script;
  for (const auto& [trampoline, version, for_unversioned] : functions) {
    if (!for_unversioned.empty()) script = fmt::format("{} {{}};\n", kUnversioned);
    if (!version.empty()) names[version] += fmt::format("  \"{}\";\n", trampoline.symbol);
  }
  for (const auto& [version, lines] : names)
    script += fmt::format("{} {{\n{}}};\n", version, lines);
  return script.empty() ? "{ global: *; };\n" : script;
}

}  // namespace trampc
