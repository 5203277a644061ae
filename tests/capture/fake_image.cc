#include "tests/capture/fake_image.h"

#include <bpf/btf.h>
#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "compiler/source/text.h"

namespace trampc::testing {
namespace {

constexpr uint64_t kPage = 4096;

}  // namespace

std::string RawBtf(const btf* types) {
  uint32_t size = 0;
  const void* raw = btf__raw_data(types, &size);
  return {static_cast<const char*>(raw), size};
}

FakeImage::FakeImage(unsigned seed) : random_(seed), types_(btf__new_empty()) {
  ids_ = {{"u8", btf__add_int(types_, "u8", 1, 0)},
          {"bit", btf__add_int(types_, "u16", 2, 0)},
          {"u32", btf__add_int(types_, "u32", 4, 0)},
          {"u64", btf__add_int(types_, "u64", 8, 0)}};
}

FakeImage::~FakeImage() { btf__free(types_); }

void FakeImage::DefineEnum(const std::string& name, std::vector<std::string> enumerators,
                           bool is_index) {
  std::ranges::shuffle(enumerators, random_);
  uint64_t value = is_index ? 0 : random_() % 40;
  ids_[name] = btf__add_enum(types_, name.c_str(), 4);
  for (const std::string& enumerator : enumerators) {
    btf__add_enum_value(types_, enumerator.c_str(), constants_[enumerator] = value++);
  }
}

int FakeImage::TypeId(const std::string& type) {
  const size_t bracket = type.find('[');
  if (bracket != std::string::npos && !ids_.contains(type)) {
    const int element = ids_.at(type.substr(0, bracket));
    ids_[type] = btf__add_array(types_, ids_["u32"], element, std::stoi(type.substr(bracket + 1)));
  }
  return ids_.at(type);
}

void FakeImage::DefineStruct(const std::string& name, const std::string& members) {
  std::vector<std::string_view> words = Split(members, ' ');
  std::erase(words, "");
  std::shuffle(words.begin() + 1, words.end(), random_);
  uint32_t size = 0;
  for (const std::string_view word : words) {
    const std::string type(word.substr(word.find(':') + 1));
    TypeId(type);
    const uint32_t bit = type == "bit" ? random_() % 16 : 0;
    fields_[name][std::string(word.substr(0, word.find(':')))] = {type, size * 8 + bit};
    size += (SizeOf(type) + 7) / 8 * 8;
    if (words.size() > 1 && words.size() < 6 && Toss()) size += 8;
  }
  ids_[name] = btf__add_struct(types_, name.c_str(), size);
  for (const auto& [member, field] : fields_[name]) {
    btf__add_field(types_, member.c_str(), ids_[field.type], field.bit_offset, field.type == "bit");
  }
}

void FakeImage::AppendMember(const std::string& type, const std::string& name, uint32_t offset) {
  fields_[type][name] = {"u8", offset * 8};
  btf__add_field(types_, name.c_str(), ids_["u8"], offset * 8, 0);
}

uint32_t FakeImage::SizeOf(const std::string& type) const {
  return btf__resolve_size(types_, ids_.at(type));
}

FakeImage::Field FakeImage::Locate(const std::string& path) const {
  const std::vector<std::string_view> names = Split(path, '.');
  Field found{std::string(names.front())};
  for (size_t i = 1; i < names.size(); ++i) {
    const Field& inner = fields_.at(found.type).at(std::string(names[i]));
    found = {inner.type, found.bit_offset + inner.bit_offset};
  }
  return found;
}

uint64_t FakeImage::Allocate(size_t size) {
  const uint64_t address = heap_;
  heap_ += (size + 7) / 8 * 8;
  Map(address, size);
  return address;
}

uint64_t FakeImage::NewVariable(const std::string& symbol, size_t size) {
  return symbols[symbol] = Allocate(size);
}

void FakeImage::Map(uint64_t address, size_t size) {
  for (uint64_t page = address / kPage; page <= (address + size) / kPage; ++page) {
    pages_.try_emplace(page * kPage, kPage, '\0');
  }
}

void FakeImage::Write(uint64_t address, const std::string& bytes) {
  Map(address, bytes.size());
  for (const char byte : bytes) {
    pages_[address / kPage * kPage][address % kPage] = byte;
    ++address;
  }
}

void FakeImage::WriteNumber(uint64_t address, uint64_t value, size_t size) {
  Write(address, std::string(reinterpret_cast<const char*>(&value), size));
}

void FakeImage::Set(uint64_t object, const std::string& path, uint64_t value) {
  const Field field = Locate(path);
  const uint64_t at = object + field.bit_offset / 8;
  if (field.type != "bit") return WriteNumber(at, value, SizeOf(field.type));
  // The neighbouring bits are all set, so that reading the wrong one shows.
  WriteNumber(at, value != 0 ? 0xff : ~(1U << field.bit_offset % 8), 1);
}

std::string FakeImage::Core() const {
  std::vector<Elf64_Phdr> segments = {{.p_type = PT_NOTE}};
  std::string content;
  for (const auto& [address, page] : pages_) {
    if (segments.back().p_vaddr + segments.back().p_filesz != address) {
      segments.push_back(
          {.p_type = PT_LOAD, .p_offset = kPage + content.size(), .p_vaddr = address});
    }
    segments.back().p_filesz = segments.back().p_memsz += kPage;
    content += page;
  }
  const Elf64_Ehdr header{
      .e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_CORE,
      .e_phoff = sizeof header,
      .e_phentsize = sizeof(Elf64_Phdr),
      .e_phnum = static_cast<uint16_t>(segments.size()),
  };
  std::string core(reinterpret_cast<const char*>(&header), sizeof header);
  core.append(reinterpret_cast<const char*>(segments.data()), segments.size() * sizeof(Elf64_Phdr));
  core.resize(kPage);
  return core + content;
}

void FakeImage::Save(const Scratch& root) const {
  std::string kallsyms;
  for (const auto& [name, address] : symbols)
    kallsyms += fmt::format("{:016x} t {}\n", address, name);
  kallsyms += "ffffffffc0000000 t __bpf_tramp_enter\t[a_module]\n";
  root.Write("proc/kallsyms", kallsyms);
  root.Write("proc/kcore", Core());
  root.Write("sys/kernel/btf/vmlinux", RawBtf(types_));
}

}  // namespace trampc::testing
