// What `access`, `layout` and `emit` do with a view at a struct.
#pragma once

#include <functional>
#include <optional>

#include "cli/case_source.h"

namespace trampc::cli {

// Whether the spec has such a view, and no frame or code to show instead.
bool IsOnlyAView(const Spec& spec);

// As ForEachCase, with the offsets that --types gives, and with the spec's refusal of the case.
void ForEachViewCase(
    const Spec& spec, Arguments arguments,
    const std::function<void(const GivenCase&, const std::optional<Refusal>&)>& visit);

int LayOutView(const Spec& spec, const Arguments& arguments);
int EmitView(const Spec& spec, const Arguments& arguments);

}  // namespace trampc::cli
