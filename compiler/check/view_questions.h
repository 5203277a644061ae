// The questions asked of a view at a struct. They cover every access, and depend on no case.
#pragma once

#include <optional>
#include <vector>

#include "compiler/abi/type_file.h"
#include "compiler/access/flat_view.h"
#include "compiler/check/check.h"

namespace trampc {

struct ViewFault {
  Fault fault;
  std::optional<Access> witness;
};

// Each gives at most one fault for a row or a member.
std::vector<ViewFault> CheckFieldBounds(const FlatView& view);
std::vector<ViewFault> CheckPointerAccess(const FlatView& view);
// Throws InputError if `types` has no struct of the view's name.
std::vector<ViewFault> CheckDrift(const FlatView& view, const TypeFile& types);

// All of the above, with waivers applied. `any_case` is one that the spec accepts.
std::vector<Finding> FindViewFindings(const Spec& spec, const CheckOptions& options,
                                      const Case& any_case);

}  // namespace trampc
