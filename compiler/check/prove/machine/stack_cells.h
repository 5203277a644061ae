// The stack on terms. A cell is a word of a slot, not a word at an address, so a store to `args[0]`
// is one cell in every case, wherever the frame puts it. The slots only serve as coordinates: an
// address that leaves its slot gets the cells of whatever it hits.
#pragma once

#include "compiler/check/prove/machine/contract_terms.h"
#include "compiler/check/prove/machine/paths.h"

namespace trampc::prove {

// Offsets are from the entry rsp.
class StackCells {
 public:
  struct Hit {
    Bool when;
    size_t cell;
    Number offset;
  };

  StackCells(const Spec& spec, const FrameTerms& frame, Bool patch_site, Words& words, Paths& paths,
             Solver& solver);

  // `offset` is a multiple of 8.
  std::vector<Hit> Locate(Number offset);

  // The words of the slot that has this offset and size, each with when the slot reaches it.
  // Nothing if no slot is known to.
  std::optional<std::vector<Hit>> WordsOfSlot(Number offset, Number size);

  // Of up to 8 bytes, at any offset.
  WordId Read(Number offset, int bytes);
  void Write(Number offset, int bytes, WordId word);
  // Gives a cell to each word of the caller's that lies below `offset`.
  void Reach(Integer offset);
  // All that lies below `offset` becomes unwritten.
  void Drop(Number offset);
  // rsp has come to `offset`. If that is a varying way below the frame, what lies between becomes a
  // region, since the code will count from rsp there.
  void Extend(Number offset);

 private:
  // Together they cover each address once. The last runs down from its start, the others up.
  struct Region {
    Number start;
    std::optional<Number> size;
    std::map<Integer, Hit> cells;
    std::optional<Integer> most;  // Of `size`, once asked.
  };

  const Hit& CellOf(Region& region, Integer index);
  bool May(Bool truth) { return solver_.May(truth, paths_.context); }

  Bool patch_site_;
  Words& words_;
  Paths& paths_;
  Solver& solver_;
  std::vector<Region> regions_;
};

}  // namespace trampc::prove
