#include "compiler/audit/binary/machine_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "backend_x86/disassemble.h"

namespace trampc::audit {
namespace {

Reach ReachOf(const Relocation& relocation) {
  if (relocation.kind == Relocation::Kind::kGot32) return Reach::kGot;
  return relocation.is_relative() ? Reach::kRelative : Reach::kAbsolute;
}

Reference ReferenceThrough(const Hole& hole, const Piece& piece, bool is_branch) {
  Reference reference{static_cast<uint8_t>(hole.offset - piece.offset),
                      hole.size,
                      hole.reach,
                      is_branch,
                      hole.target,
                      &hole};
  // ELF counts from the field, and the processor from the end of the instruction.
  if (piece.is_instruction && (hole.reach == Reach::kRelative || hole.reach == Reach::kGot))
    reference.target.offset += piece.end() - hole.offset;
  return reference;
}

Piece ReadData(const MachineCode& code, uint32_t offset) {
  Piece piece{offset, 1};
  for (const Hole& hole : code.HolesIn(offset, offset + 1)) {
    if (hole.offset != offset) continue;
    piece.length = hole.size;
    piece.references.push_back(ReferenceThrough(hole, piece, false));
  }
  return piece;
}

}  // namespace

std::optional<uint32_t> MachineCode::OffsetOf(const Target& target) const {
  if (!target.symbol.empty() || target.offset - origin > bytes.size()) return std::nullopt;
  return target.offset - origin;
}

std::span<const Hole> MachineCode::HolesIn(uint32_t begin, uint32_t end) const {
  const auto end_of = [](const Hole& hole) { return hole.offset + hole.size; };
  return {std::ranges::upper_bound(holes, begin, {}, end_of),
          std::ranges::lower_bound(holes, end, {}, &Hole::offset)};
}

MachineCode ToMachineCode(const Code& code, const Case& input, uint64_t origin) {
  MachineCode result{code.bytes, origin};
  result.holes.reserve(code.relocations.size());
  for (const Relocation& relocation : code.relocations) {
    result.holes.push_back({relocation.offset,
                            static_cast<uint8_t>(relocation.size()),
                            ReachOf(relocation),
                            {relocation.symbol != 0 ? input.SymbolName(relocation.symbol) : "",
                             static_cast<uint64_t>(relocation.addend)}});
  }
  std::ranges::sort(result.holes, {}, &Hole::offset);
  return result;
}

Piece ReadPiece(const MachineCode& code, uint32_t offset, uint32_t limit) {
  const Disassembled found =
      DisassembleFirst(std::span(code.bytes).subspan(offset, limit - offset), 0);
  if (!found.is_valid) return ReadData(code, offset);
  Piece piece{offset, static_cast<uint32_t>(found.length), true, found.goes_on};
  std::span<const Hole> holes = code.HolesIn(offset, piece.end());
  for (const NumberField* field : {&found.displacement, &found.immediate}) {
    const bool is_branch = field->is_relative && field == &found.immediate;
    if (!holes.empty() && holes[0].offset == offset + field->offset &&
        holes[0].size == field->size) {
      piece.references.push_back(ReferenceThrough(holes[0], piece, is_branch));
      holes = holes.subspan(1);
    } else if (field->is_relative) {
      piece.references.push_back({field->offset,
                                  field->size,
                                  Reach::kRelative,
                                  is_branch,
                                  {"", code.origin + piece.end() + field->value}});
    }
  }
  // A hole anywhere else leaves open which instruction this is.
  return holes.empty() ? piece : ReadData(code, offset);
}

std::string MaskedBytes(const MachineCode& code, const Piece& piece) {
  std::string bytes(piece.In(code).begin(), piece.In(code).end());
  for (const Reference& reference : piece.references)
    bytes.replace(reference.field, reference.size, reference.size, '\0');
  return bytes;
}

// Zydis prints a number that is unlikely to be there otherwise, and the name then replaces it.
std::string DescribePiece(const MachineCode& code, const Piece& piece,
                          const std::function<std::string(const Reference&)>& name) {
  if (!piece.is_instruction)
    return piece.references.empty() ? "(bad)" : "(data) " + name(piece.references[0]);
  constexpr uint64_t kMark = 0x7a6b5c4d;
  const std::string masked = MaskedBytes(code, piece);
  std::vector<uint8_t> bytes(masked.begin(), masked.end());
  const Disassembled plain = DisassembleFirst(bytes, 0);
  std::vector<std::string> marks;
  marks.reserve(piece.references.size());
  for (const Reference& reference : piece.references) {
    const bool is_relative = reference.is_branch || (plain.displacement.is_relative &&
                                                     plain.displacement.offset == reference.field);
    uint64_t mark = 0;
    if (!is_relative) {
      const uint64_t distinct = kMark + reference.field;
      std::memcpy(&mark, &distinct, reference.size);
      std::memcpy(&bytes[reference.field], &mark, reference.size);
    }
    marks.push_back(fmt::format("{:#x}", is_relative ? kMark : mark));
  }
  std::string text = DisassembleFirst(bytes, kMark - piece.length).text;
  for (size_t i = marks.size(); i-- > 0;) {
    if (const size_t at = text.find(marks[i]); at != std::string::npos)
      text.replace(at, marks[i].size(), name(piece.references[i]));
  }
  return text;
}

}  // namespace trampc::audit
