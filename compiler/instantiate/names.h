// Values as the author of a spec would write them.
#pragma once

#include <string>

#include "compiler/instantiate/instance.h"

namespace trampc {

// "args[2]" or "run_ctx.cookie". With `whole`, the start of a slot is just its name.
std::string PlaceName(const Instance& instance, const Value& place, bool whole = false);

// "0x2a" or "addresses.func_addr+9".
std::string WordName(const Case& input, const Value& word);

}  // namespace trampc
