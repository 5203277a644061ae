#include "runtime/code/unwind_table.h"

#include <dwarf.h>
#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "runtime/base/failure.h"
#include "runtime/base/front.h"

namespace trampc::runtime {
namespace {

constexpr size_t kIndexHeaderSize = 12;
constexpr size_t kCountOffset = 8;
constexpr size_t kIndexEntrySize = 8;
constexpr size_t kMostEntryOverhead = 32;

void PutEntry(ByteWriter& out, uint32_t id, const auto& put_body) {
  const size_t start = out.size();
  out.Put(uint32_t{0});
  out.Put(id);
  put_body();
  out.Align(8);
  out.PutAt(start, static_cast<uint32_t>(out.size() - start - sizeof(uint32_t)));
}

void PutCommonEntry(ByteWriter& out) {
  constexpr uint8_t kRsp = 7, kReturnAddress = 16, kMinusEight = 0x78;
  // Version 1, no augmentation, the alignment factors, and the state at a function's entry.
  constexpr uint8_t kCommon[] = {
      1, 0, 1, kMinusEight, kReturnAddress, DW_CFA_def_cfa, kRsp, 8, DW_CFA_offset | kReturnAddress,
      1};
  PutEntry(out, 0, [&] { out.PutBytes(kCommon); });
}

// `before` is how much of the section comes before `out`.
void PutEntryOf(const Image& image, const Shape::Part& part, uint64_t before, ByteWriter& out) {
  PutEntry(out, before + out.size() + sizeof(uint32_t), [&] {
    out.Put(image.address + part.offset);
    out.Put(uint64_t{part.size});
    out.PutBytes(part.call_frame);
  });
}

}  // namespace

std::vector<uint8_t> BuildUnwindSection(std::span<const Image* const> images) {
  ByteWriter out;
  PutCommonEntry(out);
  for (const Image* image : images) {
    for (const Shape::Part& part : image->shape->parts) PutEntryOf(*image, part, 0, out);
  }
  out.Put(uint32_t{0});
  return std::move(out.bytes);
}

UnwindTable::UnwindTable(Range code, Range memory)
    : code_(code),
      index_{memory.start, memory.start + AlignDown(memory.size() / 8, kPageSize)},
      entries_{index_.end, memory.end} {
  constexpr uint8_t kStart[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                DW_EH_PE_datarel | DW_EH_PE_sdata4};
  new_index_.PutBytes(kStart);
  new_index_.Put(static_cast<int32_t>(index_.size() - sizeof kStart));
  new_index_.Put(uint32_t{0});
  PutCommonEntry(new_entries_);
}

bool UnwindTable::HasRoomFor(const Shape& shape) const {
  uint64_t size = entries_size_ + new_entries_.size();
  for (const Shape::Part& part : shape.parts) size += kMostEntryOverhead + part.call_frame.size();
  return size < entries_.size() &&
         index_size_ + new_index_.size() + kIndexEntrySize * shape.parts.size() <= index_.size();
}

void UnwindTable::Add(const Image& image) {
  for (const Shape::Part& part : image.shape->parts) {
    new_index_.Put(static_cast<int32_t>(image.address + part.offset - index_.start));
    new_index_.Put(static_cast<int32_t>(index_.size() + entries_size_ + new_entries_.size()));
    PutEntryOf(image, part, entries_size_, new_entries_);
  }
}

void UnwindTable::Publish() {
  const Range memory{index_.start, entries_.end};
  if (mprotect(At(memory.start), memory.size(), PROT_READ | PROT_WRITE) != 0)
    FailWithErrno("cannot write the unwind rules of trampolines");
  const bool is_first = index_size_ == 0;
  const auto append = [](Range range, uint64_t& size, ByteWriter& more) {
    std::ranges::copy(more.bytes, At(range.start + size));
    size += std::exchange(more, {}).size();
  };
  append(entries_, entries_size_, new_entries_);
  append(index_, index_size_, new_index_);
  __atomic_store_n(At<uint32_t>(index_.start + kCountOffset),
                   (index_size_ - kIndexHeaderSize) / kIndexEntrySize, __ATOMIC_RELEASE);
  mprotect(At(memory.start), memory.size(), PROT_READ);
  if (!is_first) return;
  // The table lies just past the code, and some unwinders look for it only within a segment.
  const uint64_t size = memory.end - code_.start;
  front->add_unwind_area(new UnwindArea{.code = {.p_type = PT_LOAD,
                                                 .p_flags = PF_R | PF_X,
                                                 .p_vaddr = code_.start,
                                                 .p_filesz = size,
                                                 .p_memsz = size},
                                        .index = {.p_type = PT_GNU_EH_FRAME,
                                                  .p_flags = PF_R,
                                                  .p_vaddr = index_.start,
                                                  .p_filesz = index_.size(),
                                                  .p_memsz = index_.size()}});
}

}  // namespace trampc::runtime
