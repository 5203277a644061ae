#include "compiler/abi/debug_info.h"

#include <gelf.h>

#include "compiler/abi/classify.h"
#include "compiler/abi/symbols.h"
#include "compiler/source/text.h"

namespace trampc::c_abi {

Elf_Scn* FindSection(Elf* elf, std::string_view wanted) {
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return nullptr;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    const char* name = elf_strptr(elf, names, header.sh_name);
    if (name != nullptr && name == wanted) return section;
  }
  return nullptr;
}

bool HasDwarf(Elf* elf) {
  return HasSection(elf, ".debug_info") || HasSection(elf, ".zdebug_info");
}

DebugType FloatingType(std::string name, uint64_t size, bool is_complex) {
  DebugType type{.tag = is_complex ? DebugType::Tag::kComplex : DebugType::Tag::kScalar,
                 .kind = Kind::kFloat,
                 .size = size};
  if (size == (is_complex ? 32 : 16)) {
    if (name.ends_with("long double") || name.ends_with("_Float64x") || name == "__float80") {
      type.kind = Kind::kLongDouble;
    } else if (!name.ends_with("128")) {
      type.doubt = "`" + Clip(name) + "` may be made of long double or of _Float128";
    }
  }
  // clang calls every complex type "complex", and gcc writes <complex.h>'s macro.
  if (name == "complex" && size <= 16) name += size == 8 ? " float" : " double";
  type.name = name.starts_with("complex") ? "_C" + name.substr(1) : name;
  return type;
}

void RefuseClone(std::string_view symbol) {
  if (WithoutRenaming(symbol).find('.') == std::string_view::npos) return;
  throw Refusal("`" + Clip(symbol) +
                "` is an optimised copy or part, whose parameters need not be those declared");
}

}  // namespace trampc::c_abi
