// A spec in the making. Each statement has several wordings, and gives way to its next if the
// compiler refuses it or emits something else.
#pragma once

#include <string>
#include <vector>

#include "compiler/audit/lift/lift.h"

namespace trampc::audit {

struct DraftStatement {
  Piece piece;  // The code that it stands for.
  std::string label;
  std::vector<std::string> wordings;  // The most readable first. Each is one or more whole lines.
  bool is_jump_to_label = false;      // Its length depends on the other statements.
  size_t chosen = 0;
};

struct Draft {
  std::string declarations;
  std::vector<DraftStatement> statements;
  std::string last_label;
};

struct Settled {
  std::string text;     // Empty if no choice of wordings emits the stub.
  std::string failure;  // Why not.
};

Settled Settle(Draft draft, const Stub& stub, const Language& language);

}  // namespace trampc::audit
