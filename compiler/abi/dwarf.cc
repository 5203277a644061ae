// Finds functions in DWARF. The symbol table decides which entry describes the code of a name.
#include <algorithm>
#include <charconv>
#include <climits>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "compiler/abi/clang_departures.h"
#include "compiler/abi/classify.h"
#include "compiler/abi/debug_info.h"
#include "compiler/abi/dwarf_entry.h"
#include "compiler/abi/dwarf_inlining.h"
#include "compiler/abi/dwarf_open.h"
#include "compiler/abi/dwarf_types.h"
#include "compiler/abi/symbols.h"
#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"

namespace trampc::c_abi {
namespace {

struct Symbol {
  std::string_view name;
  uint64_t address = 0;  // As the DWARF counts.
  bool is_local = false;
  bool is_indirect = false;  // The address is that of an ifunc's resolver.
};

template <typename Map, typename Key>
const typename Map::mapped_type& Lookup(const Map& map, const Key& key) {
  static const typename Map::mapped_type kNone;
  const auto found = map.find(key);
  return found != map.end() ? found->second : kNone;
}

// Where each piece of a function's code starts.
std::vector<uint64_t> Starts(const Die& function) {
  std::vector<uint64_t> starts;
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(function.raw(), at, &base, &start, &end)) > 0;) {
    starts.push_back(start);
  }
  return starts;
}

bool IsC(const Die& die) {
  constexpr uint64_t kC17 = 0x2c;
  const uint64_t language = die.Unit().Number(DW_AT_language).value_or(0);
  return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
         language == DW_LANG_C11 || language == kC17;
}

// How many parameters a mangled name promises, not counting `this` or an ellipsis.
std::optional<size_t> MangledParameterCount(const std::string& symbol) {
  const std::string parameters = SplitCxxName(WithoutRenaming(symbol)).parameters;
  std::string_view text = parameters;
  text = text.substr(0, text.rfind(')') + 1);
  if (text.empty()) return std::nullopt;
  if (text.ends_with("()")) return 0;
  size_t count = text.ends_with("...)") ? 0 : 1;
  int depth = 0;
  for (auto letter = text.rbegin(); letter != text.rend(); ++letter) {
    if (*letter == ')' || *letter == '>') ++depth;
    if ((*letter == '(' || *letter == '<') && --depth == 0) break;
    if (*letter == ',' && depth == 1) ++count;
  }
  return count;
}

class DwarfFile : public DebugInfo {
 public:
  explicit DwarfFile(DwarfModule opened) : opened_(std::move(opened)) {
    IndexSymbols(opened_.module, opened_.bias);
    IndexUnits(opened_.dwarf);
  }

  DebugType Type(TypeId id) override { return types_.Read(id); }

  std::vector<TypeId> TypesNamed(const std::string& name) override {
    std::vector<TypeId> ids;
    for (const Die& die : Lookup(types_named_, name)) ids.push_back(types_.IdOf(die));
    return ids;
  }

  std::vector<std::string> FunctionNames() override {
    std::vector<std::string> names;
    for (const auto& [name, symbols] : symbols_named_) {
      const bool described =
          functions_named_.contains(std::string(name)) ||
          std::ranges::any_of(symbols, [&](auto& s) { return functions_at_.contains(s.address); });
      if (described && name.find('.') == std::string_view::npos) names.emplace_back(name);
    }
    return names;
  }

  std::vector<std::string> OnlyInlinedFunctions() override {
    std::vector<std::string> names;
    for (const auto& named : functions_named_) {
      // The artificial ones stand in for another function, as under _FORTIFY_SOURCE.
      const auto is_meant = [&](const Die& die) {
        return inlining_.WasOnlyInlined(die) && !die.Flag(DW_AT_artificial) &&
               (die.LinkageName().empty() || die.LinkageName() == named.first);
      };
      if (std::ranges::any_of(named.second, is_meant)) names.push_back(named.first);
    }
    return names;
  }

  std::vector<DebugFunction> Functions(const std::string& name, uint64_t address) override {
    const std::vector<Symbol>& symbols = Lookup(symbols_named_, name);
    std::vector<DebugFunction> functions;
    for (const Symbol& symbol : symbols) {
      if (address == 0 || symbol.address == address) functions.push_back(Describe(symbol));
    }
    if (!functions.empty()) return functions;
    // The name stands for other code: an ifunc's choice, or a version that is not the default.
    if (const auto& here = Lookup(functions_at_, address); address != 0 && !here.empty()) {
      RefuseClone(name);
      return {Describe(here[0], {name, address}, true)};
    }
    if (symbols.empty()) return BySourceName(name);
    if (!symbols[0].is_indirect) throw Refusal("the file has its code but no DWARF for it");
    return {Describe(symbols[0])};
  }

  Claim ClaimTo(const std::string& name) override {
    const std::vector<Symbol>& symbols = Lookup(symbols_named_, name);
    if (!std::ranges::all_of(symbols, &Symbol::is_local)) return Claim::kGlobalCode;
    const auto has_code = [](const Die& die) { return !Starts(die).empty(); };
    return !symbols.empty() || std::ranges::any_of(Lookup(functions_named_, name), has_code)
               ? Claim::kLocalCode
               : Claim::kNoCode;
  }

  std::optional<DebugFunction> FunctionOfType(const std::string& name) override {
    const std::vector<Die>& named = Lookup(types_named_, name);
    Dwarf_Die peeled;
    if (named.empty()) throw Refusal("the compiler's DWARF does not describe it");
    if (dwarf_peel_type(named[0].raw(), &peeled) != 0 ||
        dwarf_tag(&peeled) != DW_TAG_subroutine_type)
      return std::nullopt;
    const Die type(peeled);
    RequireSystemVTypes(type);
    if (!type.Flag(DW_AT_prototyped)) throw Refusal("it is declared without its parameters");
    DebugFunction function{.result = types_.IdOf(type.Type()),
                           .variadic = IsVariadic(type),
                           .compiler = CompilerOf(type.Unit().Text(DW_AT_producer))};
    for (const Die& parameter : ParametersOf(type))
      function.parameters.push_back({.type = types_.IdOf(parameter.Type())});
    function.confirm = [compiler = function.compiler](const Signature& signature) {
      if (const std::string doubt = ClangDeparture(signature, compiler); !doubt.empty())
        throw Refusal(doubt);
    };
    return function;
  }

 private:
  void IndexSymbols(Dwfl_Module* module, Dwarf_Addr bias) {
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; ++i) {
      GElf_Sym entry;
      GElf_Addr address = 0;
      GElf_Word section = 0;
      const char* name =
          dwfl_module_getsym_info(module, i, &entry, &address, &section, nullptr, nullptr);
      if (name == nullptr || section == SHN_UNDEF) continue;
      const int type = GELF_ST_TYPE(entry.st_info);
      if (type != STT_FUNC && type != STT_GNU_IFUNC) continue;
      std::string_view text = name;
      text = text.substr(0, text.find("@@"));  // The default version answers to the plain name.
      const Symbol symbol{text, address - bias, GELF_ST_BIND(entry.st_info) == STB_LOCAL,
                          type == STT_GNU_IFUNC};
      symbols_named_[symbol.name].push_back(symbol);
      if (!symbol.is_indirect) symbols_at_[symbol.address].push_back(symbol);
    }
  }

  void IndexUnits(Dwarf* dwarf) {
    Dwarf_CU* unit = nullptr;
    uint8_t type = 0;
    Dwarf_Die die;
    Dwarf_Die split;
    int status = 0;
    while ((status = dwarf_get_units(dwarf, unit, &unit, nullptr, &type, &die, &split)) == 0) {
      if (type == DW_UT_skeleton && split.addr == nullptr) {
        throw Refusal("a .dwo file that holds part of its DWARF is missing");
      }
      if (die.addr == nullptr || dwarf_tag(&die) == DW_TAG_partial_unit) continue;
      const Die whole(type == DW_UT_skeleton ? split : die);
      types_.AddUnit(whole);
      IndexScope(whole, whole, "", 0);
    }
    if (status < 0) throw Refusal(std::string("the DWARF is damaged: ") + dwarf_errmsg(-1));
    // A definition stands outside the class or namespace that declared it, maybe before it.
    for (const Die& function : functions_) {
      const Die origin = function.Origin();
      const Die declaration = origin.Link(DW_AT_specification).value_or(origin);
      const std::string name =
          Lookup(scopes_, declaration.identity()) + std::string(function.Name());
      functions_named_[name].push_back(function);
      const std::string_view linkage = function.LinkageName();
      if (!linkage.empty() && linkage != name) {
        functions_named_[std::string(linkage)].push_back(function);
      }
      const std::vector<uint64_t> starts = Starts(function);
      for (const uint64_t start : starts) functions_at_[start].push_back(function);
      inlining_.Note(function, !starts.empty());
    }
    functions_ = {};
    scopes_ = {};
  }

  void IndexScope(const Die& unit, const Die& scope, const std::string& prefix, int depth) {
    if (depth > kMaxNesting) throw Refusal("its scopes are nested more than 64 levels deep");
    const bool is_cxx = unit.IsCxx();
    for (const Die& die : scope.Children()) {
      const int tag = die.Tag();
      const bool is_record =
          tag == DW_TAG_structure_type || tag == DW_TAG_union_type || tag == DW_TAG_class_type;
      if (die.Has(DW_AT_type) || die.Has(DW_AT_byte_size)) typed_units_.insert(unit.raw()->cu);
      if (tag == DW_TAG_imported_unit) {
        const std::optional<Die> part = die.Link(DW_AT_import);
        if (!part || part->Tag() != DW_TAG_partial_unit) continue;
        typed_units_.insert(unit.raw()->cu);
        if (types_.AddImport(*part, unit)) IndexScope(unit, *part, prefix, depth + 1);
      } else if (tag == DW_TAG_subprogram) {
        functions_.push_back(die);
        if (!prefix.empty()) scopes_[die.identity()] = prefix;
      } else if (is_record || tag == DW_TAG_typedef || tag == DW_TAG_enumeration_type ||
                 tag == DW_TAG_namespace) {
        const std::string name = prefix + std::string(die.Name());
        if (tag != DW_TAG_namespace && !die.Name().empty() && !die.Has(DW_AT_declaration)) {
          types_named_[name].push_back(die);
        }
        if (is_cxx) IndexScope(unit, die, die.Name().empty() ? prefix : name + "::", depth + 1);
      }
    }
  }

  // A thunk takes what its target takes. Its own entry, if it has one, lists no parameters.
  DebugFunction DescribeThunk(const Symbol& thunk, const std::string& target) {
    const std::vector<Symbol>& targets = Lookup(symbols_named_, target);
    if (targets.size() != 1) throw Refusal("it is a thunk, and its target is not in the file");
    DebugFunction function = Describe(targets[0]);
    function.symbol = thunk.name;
    function.remarks.was_inlined = false;
    return function;
  }

  DebugFunction Describe(const Symbol& symbol) {
    RefuseClone(symbol.name);
    if (const std::string target = TargetOfThunk(symbol.name); !target.empty())
      return DescribeThunk(symbol, target);
    const std::string name(symbol.name);
    const auto& named = Lookup(functions_named_, name);
    if (!symbol.is_indirect) {
      const auto& here = Lookup(functions_at_, symbol.address);
      for (const Die& die : here) {
        if (die.Name() == symbol.name || die.LinkageName() == symbol.name) {
          return Describe(die, symbol, true);
        }
      }
      // A function that gcc folded into an identical one keeps an entry with no code.
      std::vector<Die> folded;
      std::ranges::copy_if(named, std::back_inserter(folded), [&](const Die& die) {
        return !die.Has(DW_AT_declaration) && !die.Has(DW_AT_abstract_origin) &&
               Starts(die).empty() && die.Flag(DW_AT_external) != symbol.is_local;
      });
      if (!folded.empty() && (!symbol.is_local || (folded.size() == 1 && !here.empty()))) {
        return Describe(folded[0], symbol, false);
      }
      if (!here.empty()) return Describe(here[0], symbol, true);  // An alias.
    }
    for (const Die& die : named) {
      if (IsUsableDeclaration(die) && !symbol.is_local) return Describe(die, symbol, false);
    }
    throw Refusal(symbol.is_indirect ? "it is an ifunc, and the DWARF describes only its resolver"
                                     : "the file has its code but no DWARF for it");
  }

  // Compilers may leave the parameters out of any other declaration.
  static bool IsUsableDeclaration(const Die& die) {
    return die.Has(DW_AT_declaration) && die.Flag(DW_AT_external) && die.Flag(DW_AT_prototyped);
  }

  // For a name that no symbol has: C++, an asm label, or a function that is not there as written.
  std::vector<DebugFunction> BySourceName(const std::string& name) {
    const auto& named = Lookup(functions_named_, name);
    std::set<std::string_view> symbols;
    std::string_view clone;
    for (const Die& die : named) {
      for (const uint64_t start : Starts(die)) {
        const auto& here = Lookup(symbols_at_, start);
        const bool has_own = std::ranges::count(here, die.LinkageName(), &Symbol::name) != 0;
        for (const Symbol& symbol : here) {
          if (WithoutRenaming(symbol.name).find('.') != std::string_view::npos) {
            clone = symbol.name;
          } else if (!has_own || symbol.name == die.LinkageName()) {
            symbols.insert(symbol.name);
          }
        }
      }
      if (symbols_named_.contains(die.LinkageName())) symbols.insert(die.LinkageName());
    }
    if (symbols.size() > 1) {
      throw Refusal("it has several symbols; name one, such as `" + std::string(*symbols.begin()) +
                    "` or `" + std::string(*symbols.rbegin()) + "`");
    }
    if (!symbols.empty()) return Functions(std::string(*symbols.begin()), 0);
    RefuseClone(clone);

    std::vector<DebugFunction> functions;
    for (const Die& die : named) {
      if (!IsUsableDeclaration(die)) continue;
      const std::string_view linkage = die.LinkageName();
      functions.push_back(Describe(die, {linkage.empty() ? name : linkage}, false));
    }
    if (functions.empty() && !named.empty()) {
      throw Refusal(
          "the file has no code of its own for it: it was inlined, dropped, or only declared");
    }
    return functions;
  }

  // Under -fpatchable-function-entry, clang says where the parameters are only after the nop.
  uint64_t PastPatchableNop(uint64_t address) const {
    using namespace std::literals;
    Dwarf_Addr offset = address + opened_.bias;
    Dwarf_Addr bias = 0;
    Elf_Scn* section = dwfl_module_address_section(opened_.module, &offset, &bias);
    const Elf_Data* data = section != nullptr ? elf_getdata(section, nullptr) : nullptr;
    if (data == nullptr || data->d_buf == nullptr || offset >= data->d_size) return address;
    std::string_view code(static_cast<const char*>(data->d_buf) + offset, data->d_size - offset);
    const size_t endbr = code.starts_with("\xf3\x0f\x1e\xfa") ? 4 : 0;
    code.remove_prefix(endbr);
    if (code.starts_with("\x66\x90")) return address + endbr + 2;
    return code.starts_with("\x0f\x1f\x44\x00"sv) ? address + endbr + 5 : address;
  }

  void RequireSystemVTypes(const Die& die) const {
    const Die source = types_.UnitOf(die.Origin());
    if (!IsC(source) && !source.IsCxx()) throw Refusal("it is written in neither C nor C++");
    if (!die.Flag(DW_AT_prototyped) && !typed_units_.contains(source.raw()->cu)) {
      throw Refusal("its DWARF has no types; build it with -g, not -g1 or -gline-tables-only");
    }
    const uint64_t convention = die.Number(DW_AT_calling_convention).value_or(DW_CC_normal);
    if (convention == DW_CC_nocall)
      throw OtherConvention("the compiler changed its parameters or result");
    const std::string_view producer = types_.UnitOf(die).Text(DW_AT_producer);
    if (convention != DW_CC_normal || producer.find(" -mabi=ms") != std::string_view::npos ||
        producer.find(" -fpcc-struct-return") != std::string_view::npos) {
      throw OtherConvention("it does not use the System V calling convention");
    }
  }

  // gcc's -fipa-ra, which -fpatchable-function-entry turns off and the attribute of that name does
  // not.
  static bool AllocatesAcrossCalls(std::string_view producer) {
    const auto has = [&](const char* flag) { return producer.find(flag) != producer.npos; };
    return producer.starts_with("GNU ") && !has(" -fpatchable-function-entry") &&
           !has(" -fno-ipa-ra") &&
           std::ranges::any_of(std::array{" -O2", " -O3", " -Os", " -Oz", " -Ofast", " -fipa-ra"},
                               has);
  }

  static CCompiler CompilerOf(std::string_view producer) {
    if (producer.find("clang") == producer.npos)
      return producer.starts_with("GNU ") ? CCompiler::kGcc : CCompiler::kAny;
    constexpr std::string_view kBefore = "clang version ";
    int major = INT_MAX;
    if (const size_t at = producer.find(kBefore); at != producer.npos)
      std::from_chars(producer.begin() + at + kBefore.size(), producer.end(), major);
    return ClangOfVersion(major);
  }

  // An alias has no definition of its own.
  bool IsDefinedInSource(std::string_view symbol) const {
    const std::string plain(WithoutRenaming(symbol));
    const std::string name = plain.starts_with("_Z") && !functions_named_.contains(plain)
                                 ? SplitCxxName(plain).templated
                                 : plain;
    return !name.empty() && std::ranges::any_of(Lookup(functions_named_, name), [](const Die& die) {
      return !die.Has(DW_AT_declaration);
    });
  }

  std::vector<std::string> FoldedWith(const Symbol& symbol) const {
    std::vector<std::string> others;
    for (const Symbol& other : Lookup(symbols_at_, symbol.address)) {
      // The variants of a constructor are one function in the source.
      if (other.name != symbol.name && Demangle(other.name) != Demangle(symbol.name) &&
          IsDefinedInSource(other.name) && IsDefinedInSource(symbol.name))
        others.emplace_back(other.name);
    }
    return others;
  }

  // `has_code` says that `die` describes the code at the symbol.
  DebugFunction Describe(const Die& die, const Symbol& symbol, bool has_code) {
    RequireSystemVTypes(die);
    const Die origin = die.Origin();
    const std::string_view producer = types_.UnitOf(die).Text(DW_AT_producer);
    const CCompiler compiler = CompilerOf(producer);
    const bool is_clang = IsClang(compiler);
    const bool is_old_style = IsC(types_.UnitOf(origin)) && !die.Flag(DW_AT_prototyped);
    DebugFunction function{.symbol = std::string(symbol.name),
                           .result = types_.IdOf(die.Type()),
                           .variadic = !is_old_style && IsVariadic(origin),
                           .promotes = is_old_style,
                           .compiler = compiler};
    // clang changes a static function's parameters under its old name. It describes calls only in
    // optimised code.
    const bool optimised = die.Has(DW_AT_call_all_calls) || die.Has(DW_AT_GNU_all_call_sites);
    FunctionEntry entry{die,
                        is_clang ? PastPatchableNop(symbol.address) : symbol.address,
                        {},
                        is_clang && optimised && !die.Flag(DW_AT_external)};

    std::unordered_map<const void*, Die> instances;
    for (const Die& instance : ParametersOf(die)) {
      instances.emplace(instance.Origin().identity(), instance);
    }
    for (const Die& parameter : ParametersOf(origin)) {
      const auto instance = instances.find(parameter.identity());
      const bool is_present = instance != instances.end();
      // gcc lists these for all variants of a constructor or destructor; only some have them.
      if (!is_present && (parameter.Name() == "__in_chrg" || parameter.Name() == "__vtt_parm")) {
        continue;
      }
      function.parameters.push_back({std::string(parameter.Name()), types_.IdOf(parameter.Type())});
      entry.parameters.push_back(has_code && is_present ? std::optional(instance->second)
                                                        : std::nullopt);
    }
    const size_t listed = std::ranges::count_if(
        ParametersOf(origin), [](const Die& each) { return !each.Flag(DW_AT_artificial); });
    if (is_clang && listed < MangledParameterCount(function.symbol).value_or(0)) {
      throw Refusal(
          optimised ? "its DWARF lists fewer parameters than its symbol"
                    : "clang left an unused parameter out of the DWARF; with -O1 it keeps them");
    }
    function.callers_know_its_registers = AllocatesAcrossCalls(producer);
    function.remarks = {.was_inlined = inlining_.WasInlined(die),
                        .folded_with = FoldedWith(symbol),
                        .hides_convention = !is_clang};
    function.confirm = [entry, compiler](const Signature& signature) {
      if (const std::string doubt = ClangDeparture(signature, compiler); !doubt.empty())
        throw Refusal(doubt);
      ConfirmEntry(entry, signature);
    };
    return function;
  }

  DwarfModule opened_;
  DwarfTypes types_;
  Inlining inlining_;
  std::unordered_map<std::string_view, std::vector<Symbol>> symbols_named_;
  std::unordered_map<uint64_t, std::vector<Symbol>> symbols_at_;
  std::unordered_map<std::string, std::vector<Die>> functions_named_;
  std::unordered_map<uint64_t, std::vector<Die>> functions_at_;
  std::unordered_map<std::string, std::vector<Die>> types_named_;
  std::unordered_set<const Dwarf_CU*> typed_units_;
  // Only while indexing.
  std::vector<Die> functions_;
  std::unordered_map<const void*, std::string> scopes_;
};

}  // namespace

std::vector<std::unique_ptr<DebugInfo>> OpenDwarf(const std::string& path,
                                                  const std::string& debug_path) {
  std::vector<std::unique_ptr<DebugInfo>> files;
  try {
    for (DwarfModule& module : OpenDwarfModules(path, debug_path))
      files.push_back(std::make_unique<DwarfFile>(std::move(module)));
  } catch (const Refusal& refusal) {
    throw UsageError("cannot read types from " + path + ": " + refusal.what());
  }
  return files;
}

}  // namespace trampc::c_abi
