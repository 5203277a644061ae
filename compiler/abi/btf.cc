// Reads BTF through libbpf.
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <gelf.h>

#include <cstring>
#include <filesystem>
#include <unordered_map>

#include "compiler/abi/classify.h"
#include "compiler/abi/debug_file.h"
#include "compiler/abi/debug_info.h"
#include "compiler/source/diagnostic.h"

namespace trampc::c_abi {
namespace {

using Tag = DebugType::Tag;

struct FreeBtf {
  void operator()(btf* types) const { btf__free(types); }
};
using BtfHandle = std::unique_ptr<btf, FreeBtf>;

// libbpf gives its reason for a failure only to its printer.
thread_local bool libbpf_found_too_new = false;

BtfHandle Quietly(const std::function<btf*()>& parse) {
  const libbpf_print_fn_t printer =
      libbpf_set_print([](libbpf_print_level, const char* format, va_list) {
        libbpf_found_too_new |= strstr(format, "Unsupported BTF") != nullptr;
        return 0;
      });
  BtfHandle parsed(parse());
  libbpf_set_print(printer);
  return parsed;
}

BtfHandle ParseBtf(const std::string& path, btf* base = nullptr) {
  return Quietly([&] { return btf__parse_split(path.c_str(), base); });
}

// A module that was built outside its kernel's tree carries what it needs of the base.
BtfHandle ParseOwnBase(const std::string& path) {
  const ElfHandle elf = MapElf(path);
  const Elf_Data* const data =
      elf ? elf_getdata(FindSection(elf.get(), ".BTF.base"), nullptr) : nullptr;
  return Quietly([&] { return data != nullptr ? btf__new(data->d_buf, data->d_size) : nullptr; });
}

// Nothing in split BTF names its base. With another, its names begin in the middle of strings, and
// its functions' prototypes are other kinds of type.
bool FitsBase(const btf* split, const btf* base) {
  const auto is_string = [&](uint32_t offset) {
    const char* const before = offset > 0 ? btf__name_by_offset(split, offset - 1) : "";
    return before != nullptr && *before == '\0' && btf__name_by_offset(split, offset) != nullptr;
  };
  for (TypeId id = btf__type_cnt(base); id < btf__type_cnt(split); ++id) {
    const btf_type* const type = btf__type_by_id(split, id);
    const btf_type* const target = btf_is_func(type) ? btf__type_by_id(split, type->type) : nullptr;
    if (!is_string(type->name_off) ||
        (btf_is_func(type) && (target == nullptr || !btf_is_func_proto(target))))
      return false;
    for (uint32_t i = 0; btf_is_func_proto(type) && i < btf_vlen(type); ++i) {
      if (!is_string(btf_params(type)[i].name_off)) return false;
    }
  }
  return true;
}

class Btf : public DebugInfo {
 public:
  Btf(const std::string& path, BtfHandle base, BtfHandle own)
      : base_(std::move(base)), btf_(std::move(own)) {
    // Of the base, only what a module's types lead to is of use.
    for (TypeId id = base_ ? btf__type_cnt(base_.get()) : 1; id < btf__type_cnt(btf_.get()); ++id) {
      const btf_type* type = At(id);
      const char* name = btf__name_by_offset(btf_.get(), type->name_off);
      if (name == nullptr) throw UsageError("cannot read types from " + path + ": damaged BTF");
      if (btf_is_func(type)) functions_[name].push_back(type->type);
      if (btf_is_composite(type) || btf_is_typedef(type)) types_[name].push_back(id);
    }
  }

  DebugType Type(TypeId id) override {
    const btf_type* type = At(id);
    const std::string name = Name(type->name_off);
    const auto tagged = [&](const std::string& keyword) {
      return keyword + " " + (name.empty() ? "{...}" : name);
    };
    const auto link = [&](Tag tag, std::string text) {
      return DebugType{.tag = tag, .name = std::move(text), .target = type->type};
    };
    switch (btf_kind(type)) {
      case BTF_KIND_INT:
        // Unless asked otherwise, pahole writes floating types as integers.
        if (name.ends_with("float") || name.ends_with("double") || name.starts_with("_Float") ||
            name.starts_with("__float") || name.starts_with("complex")) {
          return FloatingType(name, type->size, name.starts_with("complex"));
        }
        return {.tag = Tag::kScalar,
                .name = name,
                .kind = Kind::kInteger,
                .size = type->size,
                .is_signed = (btf_int_encoding(type) & BTF_INT_SIGNED) != 0};
      case BTF_KIND_ENUM:
      case BTF_KIND_ENUM64:  // Never signed in the kernel's function model.
        return {.tag = Tag::kScalar,
                .name = tagged("enum"),
                .kind = Kind::kInteger,
                .size = type->size};
      case BTF_KIND_FLOAT: return FloatingType(name, type->size, name.starts_with("complex"));
      case BTF_KIND_PTR: return link(Tag::kPointer, "*");
      case BTF_KIND_CONST: return link(Tag::kQualified, "const");
      case BTF_KIND_VOLATILE: return link(Tag::kQualified, "volatile");
      case BTF_KIND_RESTRICT:
      case BTF_KIND_TYPE_TAG: return link(Tag::kQualified, "");
      case BTF_KIND_TYPEDEF: return Typedef(link(Tag::kTypedef, name));
      case BTF_KIND_ARRAY: {
        const uint32_t count = btf_array(type)->nelems;
        return {.tag = Tag::kArray, .target = btf_array(type)->type, .bounds = {count}};
      }
      case BTF_KIND_STRUCT: return Record(type, Kind::kStruct, tagged("struct"));
      case BTF_KIND_UNION: return Record(type, Kind::kUnion, tagged("union"));
      case BTF_KIND_FWD: return {.name = tagged(btf_kflag(type) ? "union" : "struct")};
      case BTF_KIND_FUNC_PROTO: return Prototype(type);
      default: throw Refusal("the BTF is damaged: a type was expected");
    }
  }

  std::vector<DebugFunction> Functions(const std::string& name, uint64_t /*address*/) override {
    const auto found = functions_.find(name);
    if (found == functions_.end()) return {};
    RefuseClone(name);
    std::vector<DebugFunction> functions;
    for (const TypeId id : found->second) {
      DebugType prototype = Type(id);
      if (prototype.tag != Tag::kFunction) throw Refusal("the BTF is damaged: it has no prototype");
      functions.push_back(
          {name, prototype.target, std::move(prototype.members), prototype.variadic});
    }
    return functions;
  }

  std::vector<std::string> FunctionNames() override {
    std::vector<std::string> names;
    names.reserve(functions_.size());
    for (const auto& entry : functions_) names.emplace_back(entry.first);
    return names;
  }

  std::vector<TypeId> TypesNamed(const std::string& name) override {
    const auto found = types_.find(name);
    return found != types_.end() ? found->second : std::vector<TypeId>();
  }

 private:
  const btf_type* At(TypeId id) const {
    const btf_type* type = btf__type_by_id(btf_.get(), id);
    if (type == nullptr) throw Refusal("the BTF is damaged: a type's number is out of range");
    return type;
  }

  std::string Name(uint32_t offset) const {
    const char* name = btf__name_by_offset(btf_.get(), offset);
    if (name == nullptr) throw Refusal("the BTF is damaged: a name is out of range");
    return name;
  }

  // BTF writes a vector as an array, and vectors nearly always come through a typedef.
  DebugType Typedef(DebugType type) const {
    if (!btf_is_array(At(type.target))) return type;
    const int64_t size = btf__resolve_size(btf_.get(), type.target);
    if (size == 8 || size == 16 || size == 32 || size == 64) {
      type.doubt = "BTF does not say whether `" + type.name + "` is an array or a vector";
    }
    return type;
  }

  DebugType Record(const btf_type* type, Kind kind, std::string name) const {
    DebugType record{
        .tag = Tag::kRecord, .name = std::move(name), .kind = kind, .size = type->size};
    for (uint32_t i = 0; i < btf_vlen(type); ++i) {
      const btf_member& member = btf_members(type)[i];
      DebugMember& added = record.members.emplace_back(
          DebugMember{Name(member.name_off), member.type, btf_member_bit_offset(type, i),
                      btf_member_bitfield_size(type, i)});
      // The older encoding keeps a bit field's width in its integer type.
      const btf_type* integer = At(member.type);
      if (!btf_kflag(type) && btf_is_int(integer) && btf_int_bits(integer) != integer->size * 8) {
        added.bit_offset += btf_int_offset(integer);
        added.bit_width = btf_int_bits(integer);
      }
    }
    return record;
  }

  DebugType Prototype(const btf_type* type) const {
    DebugType function{.tag = Tag::kFunction, .target = type->type};
    for (uint32_t i = 0; i < btf_vlen(type); ++i) {
      const btf_param& parameter = btf_params(type)[i];
      function.variadic = parameter.type == kVoidId;
      if (!function.variadic)
        function.members.push_back({Name(parameter.name_off), parameter.type});
    }
    return function;
  }

  BtfHandle base_;
  BtfHandle btf_;
  std::unordered_map<std::string_view, std::vector<TypeId>> functions_;
  std::unordered_map<std::string_view, std::vector<TypeId>> types_;
};

// Null if there is no base, or if it is not this module's.
std::unique_ptr<DebugInfo> OpenOnBase(const std::string& path, BtfHandle base) {
  BtfHandle split = base ? ParseBtf(path, base.get()) : nullptr;
  if (!split || !FitsBase(split.get(), base.get())) return nullptr;
  return std::make_unique<Btf>(path, std::move(base), std::move(split));
}

}  // namespace

std::unique_ptr<DebugInfo> OpenBtf(const std::string& path,
                                   const std::vector<std::string>& earlier) {
  libbpf_found_too_new = false;
  BtfHandle own_base = ParseOwnBase(path);
  if (BtfHandle whole = own_base ? nullptr : ParseBtf(path))
    return std::make_unique<Btf>(path, nullptr, std::move(whole));
  const bool is_too_new = libbpf_found_too_new;
  if (auto split = OpenOnBase(path, std::move(own_base))) return split;
  std::vector<std::string> bases(earlier.rbegin(), earlier.rend());
  bases.push_back(std::filesystem::path(path).replace_filename("vmlinux"));
  for (const std::string& base : bases) {
    if (auto split = OpenOnBase(path, ParseBtf(base))) return split;
  }
  throw UsageError("cannot read types from " + path + ": " +
                   (is_too_new ? "it has a kind of type that is newer than this libbpf"
                               : "it is not BTF, or is damaged or compressed. If it is a module's, "
                                 "name its own kernel's BTF first"));
}

}  // namespace trampc::c_abi
