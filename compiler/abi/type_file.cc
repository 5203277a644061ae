#include "compiler/abi/type_file.h"

#include <gelf.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <tuple>

#include "compiler/abi/classify.h"
#include "compiler/abi/debug_types.h"
#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

using c_abi::Refusal;

bool HasSection(Elf* elf, std::string_view wanted) {
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    const char* name = elf_strptr(elf, names, header.sh_name);
    if (name != nullptr && name == wanted) return true;
  }
  return false;
}

std::unique_ptr<c_abi::DebugInfo> Open(const std::string& path) {
  const auto unreadable = [&](const std::string& why) {
    return UsageError("cannot read types from " + path + ": " + why);
  };
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file || (std::fgetc(file.get()) == EOF && std::ferror(file.get()) != 0)) {
    throw unreadable(std::strerror(errno));
  }
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(fileno(file.get()), ELF_C_READ, nullptr),
                                                elf_end);
  if (elf_kind(elf.get()) == ELF_K_AR) throw unreadable("it is an archive; name an object in it");
  GElf_Ehdr header;
  if (gelf_getehdr(elf.get(), &header) == nullptr) return c_abi::OpenBtf(path);
  const bool is_native = header.e_machine == EM_X86_64 && header.e_ident[EI_CLASS] == ELFCLASS64;
  if (!is_native && header.e_machine != EM_BPF) throw unreadable("it is not for x86-64");
  // DWARF comes first because it says more.
  if (is_native &&
      (HasSection(elf.get(), ".debug_info") || HasSection(elf.get(), ".zdebug_info"))) {
    return c_abi::OpenDwarf(path);
  }
  if (HasSection(elf.get(), ".BTF")) return c_abi::OpenBtf(path);
  throw unreadable("it has neither DWARF nor BTF; build it with -g, or name its debug file");
}

bool PassedAlike(const AbiValue& a, const AbiValue& b) {
  return std::tie(a.size, a.align, a.is_struct, a.is_union, a.is_signed, a.classes) ==
         std::tie(b.size, b.align, b.is_struct, b.is_union, b.is_signed, b.classes);
}

bool CalledAlike(const Signature& a, const Signature& b) {
  return a.variadic == b.variadic && PassedAlike(a.result, b.result) &&
         std::ranges::equal(a.args, b.args, PassedAlike);
}

bool LaidOutAlike(const RecordLayout& a, const RecordLayout& b) {
  const auto place = [](const RecordMember& member) {
    return std::tie(member.name, member.offset, member.size, member.bit_offset, member.bit_width);
  };
  return a.size == b.size && std::ranges::equal(a.members, b.members, {}, place, place);
}

}  // namespace

struct TypeFile::State {
  explicit State(const std::string& file) : path(file), info(Open(file)), types(*info) {}

  [[noreturn]] void Fail(std::string code, std::string message) const {
    throw InputError(
        {.code = std::move(code), .location = {.file = path}, .message = std::move(message)});
  }

  // The one layout of the records (`tags`) or of the typedefs called `name`.
  std::optional<RecordLayout> Layout(const std::string& name, std::string_view keyword, bool tags) {
    std::optional<RecordLayout> found;
    for (const c_abi::TypeId id : info->TypesNamed(name)) {
      const c_abi::DebugType& node = types.Node(id);
      if ((node.tag == c_abi::DebugType::Tag::kRecord) != tags) continue;
      if (!keyword.empty() && (node.kind == c_abi::Kind::kUnion) != (keyword == "union ")) continue;
      std::optional<RecordLayout> layout = types.LayoutOf(id);
      if (layout && found && !LaidOutAlike(*found, *layout)) {
        throw Refusal("several different types have this name");
      }
      if (!found) found = std::move(layout);
    }
    return found;
  }

  std::string path;
  std::unique_ptr<c_abi::DebugInfo> info;
  c_abi::DebugTypes types;
};

TypeFile::TypeFile(const std::string& path) : state_(std::make_unique<State>(path)) {}
TypeFile::TypeFile(TypeFile&&) noexcept = default;
TypeFile& TypeFile::operator=(TypeFile&&) noexcept = default;
TypeFile::~TypeFile() = default;

Signature TypeFile::Function(std::string_view name, uint64_t address) const {
  try {
    auto functions = state_->info->Functions(std::string(name));
    if (std::ranges::count(functions, address, &c_abi::DebugFunction::address) != 0 &&
        address != 0) {
      std::erase_if(functions, [&](const auto& function) { return function.address != address; });
    }
    if (functions.empty()) state_->Fail("unknown-function", "no function `" + Clip(name) + "`");
    Signature signature = state_->types.SignatureOf(functions[0]);
    for (size_t i = 1; i < functions.size(); ++i) {
      if (!CalledAlike(signature, state_->types.SignatureOf(functions[i]))) {
        throw Refusal("several functions with different signatures have this name");
      }
    }
    signature.name = name;
    signature.callers_know_its_registers = functions[0].callers_know_its_registers;
    if (functions[0].symbol != name) signature.symbol = functions[0].symbol;
    return signature;
  } catch (const Refusal& refusal) {
    state_->Fail("unreliable-types",
                 "no reliable signature for `" + Clip(name) + "`: " + refusal.what());
  }
}

std::vector<std::string> TypeFile::FunctionNames() const {
  std::vector<std::string> names = state_->info->FunctionNames();
  std::ranges::sort(names);
  return names;
}

RecordLayout TypeFile::Record(std::string_view name) const {
  std::string_view keyword;
  for (const std::string_view word : {"struct ", "union ", "class "}) {
    if (name.starts_with(word)) keyword = word;
  }
  const std::string bare(Trim(name.substr(keyword.size())));
  try {
    std::optional<RecordLayout> layout;
    if (!bare.empty()) layout = state_->Layout(bare, keyword, true);
    if (!layout && keyword.empty()) layout = state_->Layout(bare, keyword, false);
    if (!layout) {
      state_->Fail("unknown-type", "no definition of a struct or union `" + Clip(name) + "`");
    }
    layout->name = bare;
    return *std::move(layout);
  } catch (const Refusal& refusal) {
    state_->Fail("unreliable-types",
                 "no reliable layout for `" + Clip(name) + "`: " + refusal.what());
  }
}

RecordMember TypeFile::Member(std::string_view record, std::string_view member) const {
  std::vector<std::string> names;
  for (const RecordMember& candidate : Record(record).members) {
    if (candidate.name == member) return candidate;
    names.push_back(candidate.name);
  }
  state_->Fail("unknown-member", "`" + Clip(record) + "` has no member `" + Clip(member) + "`" +
                                     Suggest(member, names));
}

}  // namespace trampc
