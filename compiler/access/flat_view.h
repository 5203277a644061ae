// A view at a struct, as its hooks see it: which accesses it accepts, and why it refuses the rest.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/instantiate/instance.h"

namespace trampc {

struct Access {
  int64_t offset = 0;
  int64_t size = 0;
  bool is_write = false;

  int64_t end() const { return offset + size; }
  std::string Describe() const;  // Such as "a read of 2 bytes at 170".
};

// One number or pointer of a view: a whole row, or a part of one, such as `regs.ip`.
struct Cell {
  std::string name;
  const ViewRow* row = nullptr;
  uint32_t offset = 0;
  uint32_t size = 0;
  uint32_t pointee = kNoIndex;

  bool is_pointer() const { return pointee != kNoIndex; }
};

struct AcceptedAccess {
  Access access;
  const Cell* cell = nullptr;  // Where it begins.

  // A narrow read still loads the whole cell, and then cuts its bytes out.
  bool is_narrow_read() const { return !access.is_write && access.size < cell->size; }
  Access Performed() const { return is_narrow_read() ? Access{cell->offset, cell->size} : access; }
  int64_t shift() const { return 8 * (access.offset - Performed().offset); }
  uint64_t mask() const { return ~uint64_t{0} >> (64 - 8 * access.size); }
  bool yields_pointer() const {
    return cell->is_pointer() && !access.is_write && access.size == cell->size;
  }
};

// Null if the spec has none.
const View* FindViewAtStruct(const Spec& spec);

class FlatView {
 public:
  // `spec` must outlive this. Throws InputError if it has no view at a struct.
  explicit FlatView(const Spec& spec);

  const Spec& spec() const { return spec_; }
  const View& view() const { return view_; }
  const Struct& layout() const { return spec_.structs[view_.layout]; }
  const std::vector<const ViewRow*>& rows() const { return rows_; }

  // Null outside the view, and in its padding.
  const Cell* CellAt(int64_t offset) const;
  std::optional<Refusal> FindRefusal(const Access& access) const;
  // Every one, by cell: reads before writes, and wide before narrow.
  std::vector<AcceptedAccess> Accepted() const;
  // The view's layout and the structs that hooks reach from it, each after those that it contains.
  std::vector<uint32_t> ShownStructs() const;

 private:
  void AddCells(const ViewRow& row, const StructMember& member, const std::string& name,
                uint32_t offset);

  const Spec& spec_;
  const View& view_;
  std::vector<const ViewRow*> rows_;
  std::vector<Cell> cells_;  // By offset.
};

// The sizes in ViewRow::reads or ViewRow::writes, smallest first.
std::vector<int> ListSizes(uint8_t sizes);
// A type and a source, as a spec writes them.
std::string TypeName(const Spec& spec, const Struct& owner, const StructMember& member);
std::string SourceName(const Spec& spec, const ViewRow& row);

}  // namespace trampc
