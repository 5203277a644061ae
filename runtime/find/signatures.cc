#include "runtime/find/signatures.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "compiler/abi/prototype.h"
#include "compiler/abi/symbols.h"
#include "compiler/isa/registers.h"
#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"
#include "runtime/base/failure.h"
#include "runtime/find/libc_prototypes.h"

namespace trampc::runtime {
namespace {

Signature Read(const std::string& prototype, const TypeFile* types = nullptr) {
  PrototypeOptions options{.user_space = true};
  if (types != nullptr)
    options.find_type = [&](const std::string& name) { return types->PlainType(name); };
  try {
    return ParsePrototype(prototype, "prototype", options);
  } catch (const InputError& error) {
    throw Failure(TRAMP_INVALID,
                  fmt::format("in the prototype `{}`, at column {}: {}", Clip(prototype),
                              error.diagnostic().location.column, error.what()));
  }
}

bool IsPartOfLibc(const Module& module) {
  return module.IsLibc() || module.name.starts_with("libm.so") ||
         module.name.starts_with("linux-vdso");
}

// Any other library may use one of its names for something else, but for an allocator's.
bool IsAllocator(std::string_view name) {
  return name.ends_with("alloc") || name.ends_with("memalign") || name == "free" ||
         name.starts_with("_Zn") || name.starts_with("_Zd");
}

void AppendLayout(const AbiValue& value, std::string& key) {
  const uint32_t numbers[] = {value.size, value.align, value.is_struct};
  key.append(reinterpret_cast<const char*>(numbers), sizeof numbers);
  for (const AbiClass abi_class : value.classes) key += static_cast<char>('A' + int(abi_class));
  key += ',';
}

std::string LayoutOf(const Passing& passing) {
  std::string key = {static_cast<char>(passing.signature.variadic),
                     static_cast<char>(passing.first_hidden),
                     static_cast<char>(passing.hidden_words)};
  AppendLayout(passing.signature.result, key);
  for (const AbiValue& argument : passing.signature.args) AppendLayout(argument, key);
  return key;
}

bool TravelsAlike(const AbiValue& a, const AbiValue& b) {
  return a.classes == b.classes && (a.size + 7) / 8 == (b.size + 7) / 8;
}

// Fixed arguments may stand in for the `...` of a variadic function.
bool Agrees(const Signature& given, const Signature& real) {
  if (!TravelsAlike(given.result, real.result) || given.args.size() < real.args.size())
    return false;
  return (real.variadic || given.args.size() == real.args.size()) &&
         std::equal(real.args.begin(), real.args.end(), given.args.begin(), TravelsAlike);
}

std::string Spell(const Signature& signature) {
  std::string arguments;
  for (const AbiValue& argument : signature.args)
    arguments.append(arguments.empty() ? "" : ", ").append(argument.c_type);
  return fmt::format("{} ({}{})", signature.result.c_type, arguments,
                     signature.variadic ? ", ..." : "");
}

bool HasIntegerArgument(const Signature& signature) {
  return std::ranges::any_of(signature.args, [](const AbiValue& it) {
    return std::ranges::count(it.classes, AbiClass::kInteger) > 0;
  });
}

// A reason that does not name the function can be told once for many.
std::string WithoutName(std::string_view message) {
  constexpr std::string_view kEnd = "`: ";
  const size_t end =
      message.starts_with("no reliable signature") ? message.find(kEnd) : message.npos;
  return std::string(end != message.npos ? message.substr(end + kEnd.size()) : message);
}

std::string UsualName(const Match& match) {
  return std::string(match.spelling != nullptr ? match.spelling->usual_name
                                               : WithoutRenaming(match.name));
}

// r10 may bring a static chain. A Microsoft caller keeps the rest, and passes an address in rcx.
RegisterSet KeptBesideAbi(const Match& match, bool may_be_microsoft) {
  RegisterSet kept = RegisterSet::None();
  if (match.has_entry()) kept.generals = 1 << kR10;
  if (!may_be_microsoft) return kept;
  kept.generals |= 1 << kRsi | 1 << kRdi | 1 << kRcx;
  kept.vectors = 0xffc0;
  return kept;
}

void AddExtras(const Spelling& spelling, Passing& passing) {
  std::vector<AbiValue>& arguments = passing.signature.args;
  passing.first_hidden =
      spelling.extras > 0 ? std::min<size_t>(spelling.first_extra, arguments.size()) : 0;
  passing.hidden_words = spelling.extras;
  arguments.insert(arguments.begin() + passing.first_hidden, spelling.extras,
                   AbiValue{.size = 8, .align = 8, .classes = {AbiClass::kInteger}});
}

}  // namespace

bool PassesAlike(const Passing& a, const Passing& b) { return LayoutOf(a) == LayoutOf(b); }

const Passing* Signatures::Intern(Passing passing) {
  const auto widen = [](AbiValue& value) {
    // Every integer takes a whole word, so all of them can share trampolines.
    if (!value.is_struct && value.classes.size() == 1 && value.classes[0] == AbiClass::kInteger) {
      value.size = value.align = sizeof(uint64_t);
    }
  };
  widen(passing.signature.result);
  std::ranges::for_each(passing.signature.args, widen);
  std::string key =
      fmt::format("{:d}{:d} {} {} {}", passing.may_be_microsoft, passing.is_given,
                  passing.relied_on.generals, passing.relied_on.vectors, LayoutOf(passing));
  return &by_layout_.try_emplace(std::move(key), std::move(passing)).first->second;
}

const Signature* Signatures::Parse(const std::string& prototype) {
  if (const auto known = by_text_.find(prototype); known != by_text_.end()) return &known->second;
  return &by_text_.emplace(prototype, Read(prototype)).first->second;
}

void Signatures::Declare(const std::string& prototype, const Module* source) {
  const Types* types = source != nullptr ? &TypesOf(*source) : nullptr;
  Signature signature = Read(prototype, types != nullptr && types->file ? &*types->file : nullptr);
  const std::string name = signature.name;
  declared_[name] = std::move(signature);
}

Signatures::Types& Signatures::TypesOf(const Module& module) {
  const auto [known, is_new] = types_.try_emplace(&module);
  Types& types = known->second;
  if (!is_new || module.file == nullptr) return types;
  try {
    const bool has_own =
        module.file->HasSection(".debug_info") || module.file->HasSection(".zdebug_info");
    if (has_own || !FindDebugFile(module.path).empty()) types.file.emplace(module.path);
  } catch (const UsageError& error) {
    types.trouble = error.what();
  }
  return types;
}

std::optional<Signatures::Described> Signatures::FindInDwarf(const Module& module,
                                                             const Match& match, Doubt& doubt) {
  const Types& types = TypesOf(module);
  if (doubt.reason.empty()) doubt.reason = types.trouble;
  if (!types.file) return std::nullopt;
  ++lookups_;
  Described described;
  try {
    const bool is_own = &module == match.module && match.spelling == nullptr;
    described.signature =
        types.file->Function(match.spelling != nullptr ? match.spelling->usual_name : match.name,
                             is_own ? match.address - module.base : 0, &described.remarks);
    return described;
  } catch (const InputError& error) {
    if (error.diagnostic().code != "unknown-function")
      doubt = {WithoutName(error.what()), described.remarks.has_other_convention};
  }
  return std::nullopt;
}

void Signatures::WarnOfInlining(const Module& module, std::string_view symbol) {
  warnings_.Add("some calls of ", symbol,
                fmt::format(" in {} may have been inlined, and go unseen; mark it "
                            "__attribute__((noinline)), or compile with -fno-inline",
                            module.name));
}

void Signatures::WarnOfWhollyInlined(const Pattern& pattern, std::span<const Match> matches) {
  std::set<const Module*> asked;
  for (const Match& match : matches) {
    const Module& module = *match.module;
    const bool is_hooked_at_entry = match.has_entry() || match.sole_copy != nullptr;
    if (!is_hooked_at_entry || module.IsOfSystem() || !asked.insert(&module).second) continue;
    Types& types = TypesOf(module);
    if (!types.file) continue;
    if (!types.only_inlined) {
      std::vector<Inlined>& all = types.only_inlined.emplace();
      std::ranges::transform(types.file->OnlyInlinedFunctions(), std::back_inserter(all),
                             [](const std::string& name) { return Inlined{name}; });
    }
    pattern.ForEachCandidate<Inlined>(*types.only_inlined, [&](const Inlined& it) {
      if (pattern.Fits(it.name) || pattern.Means(it.name)) WarnOfInlining(module, it.name);
    });
  }
}

void Signatures::WarnOfLostCalls(const Match& match, const FunctionRemarks& remarks) {
  if (!match.has_entry() || match.module->IsOfSystem()) return;
  if (remarks.was_inlined) WarnOfInlining(*match.module, match.name);
  for (const std::string& other : remarks.folded_with) {
    warnings_.Add("calls of ", other,
                  fmt::format(" in {} run the hooks of another function, with which it was folded "
                              "into one; compile it with -fno-ipa-icf, and link it without --icf",
                              match.module->name));
  }
}

const Signature* Signatures::Listed(const Match& match, const std::string& name) {
  const std::string_view prototype = match.entry.is_built_in() ? "" : LibcPrototype(name);
  return prototype.empty() ? nullptr : Parse(std::string(prototype));
}

const Passing* Signatures::Find(const Match& match, const Signature* given) {
  const std::string name = UsualName(match);
  if (const auto found = declared_.find(name); given == nullptr && found != declared_.end())
    given = &found->second;
  Passing passing{.is_given = given != nullptr};
  if (given == nullptr && match.is_copy) throw Failure(TRAMP_REFUSED, std::string(kIsCopy));
  const bool is_of_libc = IsPartOfLibc(*match.module);
  // The C library's debug file takes a tenth of a second to read, so it comes last.
  if (given == nullptr && is_of_libc) given = Listed(match, name);
  Doubt doubt;
  std::optional<Described> described;
  if (given == nullptr || !is_of_libc) described = FindInDwarf(*match.module, match, doubt);
  const bool keeps_to_abi = described && !described->signature.callers_know_its_registers;
  if (described) WarnOfLostCalls(match, described->remarks);
  if (given != nullptr &&
      (described ? !Agrees(*given, described->signature) : doubt.is_of_convention)) {
    warnings_.Add(
        "the prototype of ", match.name,
        fmt::format(" is used, though it contradicts the DWARF of {}{}", match.module->name,
                    described ? ", which says `" + Clip(Spell(described->signature)) + "`"
                              : ": " + doubt.reason));
  }
  if (given == nullptr && doubt.is_of_convention) throw Failure(TRAMP_REFUSED, doubt.reason);
  if (given == nullptr && !described && IsAllocator(name)) given = Listed(match, name);
  for (size_t i = 0; given == nullptr && !described && i < match.callers.size(); ++i)
    described = FindInDwarf(*match.callers[i], match, doubt);
  if (given == nullptr && !described) {
    throw Failure(
        TRAMP_REFUSED,
        fmt::format("{}give a prototype{}; a .raw hook needs none",
                    doubt.reason.empty() ? "its signature is unknown; compile it with -g, or "
                                         : doubt.reason + "; ",
                    name.starts_with("_Z") ? " under its mangled name, which `nm` shows" : ""));
  }
  passing.may_be_microsoft = described && !is_of_libc && described->remarks.hides_convention &&
                             !HasIntegerArgument(described->signature);
  passing.signature = given != nullptr ? *given : described->signature;
  // Only a caller in the same file can know which registers the function leaves alone.
  if (!match.has_entry() || (match.entry.is_built_in() && keeps_to_abi))
    passing.relied_on = KeptBesideAbi(match, passing.may_be_microsoft);
  if (match.spelling != nullptr) AddExtras(*match.spelling, passing);
  return Intern(std::move(passing));
}

const Passing* Signatures::Raw(const Match& match) {
  Doubt doubt;
  if (match.has_entry() && !match.is_copy && !match.module->IsOfSystem()) {
    if (const std::optional<Described> described = FindInDwarf(*match.module, match, doubt))
      WarnOfLostCalls(match, described->remarks);
  }
  static const Passing& raw = *new Passing{.is_raw = true};
  return &raw;
}

std::optional<Signature> Signatures::Describe(const Match& match) {
  const std::string name = UsualName(match);
  if (const auto found = declared_.find(name); found != declared_.end()) return found->second;
  if (match.is_copy) return std::nullopt;
  Doubt doubt;
  std::optional<Described> described = FindInDwarf(*match.module, match, doubt);
  if (!described && (IsPartOfLibc(*match.module) || IsAllocator(name))) {
    if (const Signature* listed = Listed(match, name)) return *listed;
  }
  for (size_t i = 0; !described && !doubt.is_of_convention && i < match.callers.size(); ++i)
    described = FindInDwarf(*match.callers[i], match, doubt);
  return described ? std::optional(described->signature) : std::nullopt;
}

// An index of DWARF outweighs the trampolines, but must not be rebuilt for each small request.
void Signatures::EndBatch() {
  constexpr size_t kLargeBatch = 256;
  if (std::exchange(lookups_, 0) >= kLargeBatch) types_.clear();
}

void Signatures::RemoveModule(const Module& module) { types_.erase(&module); }

}  // namespace trampc::runtime
