// The memory, symbols and types of a made-up kernel, written in the formats of the real files.
#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "tests/support/shell.h"

struct btf;

namespace trampc::testing {

std::string RawBtf(const btf* types);

class FakeImage {
 public:
  explicit FakeImage(unsigned seed);
  ~FakeImage();
  FakeImage(const FakeImage&) = delete;
  FakeImage& operator=(const FakeImage&) = delete;

  btf* types() const { return types_; }
  bool Toss() { return random_() % 2 == 0; }

  // Enumerators get other values with each seed, unless they index an array.
  void DefineEnum(const std::string& name, std::vector<std::string> enumerators, bool is_index);
  // `members` is "NAME:TYPE ...", where TYPE is bit, u8, u32, u64 or a type defined before, and
  // may end in [COUNT]. All but the first member are shuffled and spread out by the seed.
  void DefineStruct(const std::string& name, const std::string& members);
  // Adds a member to the struct defined last.
  void AppendMember(const std::string& type, const std::string& name, uint32_t offset);
  uint64_t Constant(const std::string& enumerator) const { return constants_.at(enumerator); }
  uint32_t SizeOf(const std::string& type) const;
  // `path` is "STRUCT.MEMBER.MEMBER...".
  uint64_t Offset(const std::string& path) const { return Locate(path).bit_offset / 8; }

  uint64_t Allocate(size_t size);
  uint64_t New(const std::string& type) { return Allocate(SizeOf(type)); }
  uint64_t NewVariable(const std::string& symbol, size_t size);
  void Write(uint64_t address, const std::string& bytes);
  void WriteNumber(uint64_t address, uint64_t value, size_t size = 8);
  void Set(uint64_t object, const std::string& path, uint64_t value);
  // Makes the pages readable and keeps what they hold.
  void Map(uint64_t address, size_t size);

  // Writes proc/kcore, proc/kallsyms and sys/kernel/btf/vmlinux.
  void Save(const Scratch& root) const;

  std::map<std::string, uint64_t> symbols;

 private:
  struct Field {
    std::string type;
    uint32_t bit_offset = 0;
  };

  Field Locate(const std::string& path) const;
  int TypeId(const std::string& type);
  std::string Core() const;

  std::mt19937 random_;
  btf* types_;
  std::map<std::string, int> ids_;
  std::map<std::string, std::map<std::string, Field>> fields_;
  std::map<std::string, uint64_t> constants_;
  std::map<uint64_t, std::string> pages_;
  uint64_t heap_ = 0xffff800000000000;
};

}  // namespace trampc::testing
