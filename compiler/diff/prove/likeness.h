// When two compiled specs are alike, on terms. Each answer errs toward "not alike".
#pragma once

#include "compiler/check/prove/spec_terms.h"

namespace trampc::prove {

Bool HaveSameFrame(const SpecTerms& a, const SpecTerms& b);
Bool HaveSameCaller(const SpecTerms& a, const SpecTerms& b);
// The new code is held to all that the old was, though it may be entered in another way.
Bool KeepsDuties(const SpecTerms& before, const SpecTerms& after);
// The same instructions, with the same routines and claims.
Bool HaveSameCode(const SpecTerms& a, const SpecTerms& b);
Bool AreEqual(const Term& a, const Term& b);

// `now` makes every promise that `was` makes. Either may be null, for a routine with no extern.
Bool KeepsPromises(const SpecTerms& before, const Step* was, const SpecTerms& after,
                   const Step* now, Bool may_renumber_owners = false);

// Of a row that is declared `as` a `bits`: the fields that no other row speaks of. A hook reads
// them all the same.
uint64_t BitsWithNoRow(const Spec& spec, const ViewRow& row);

}  // namespace trampc::prove
