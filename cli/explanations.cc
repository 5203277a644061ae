#include "cli/explanations.h"

#include <algorithm>
#include <array>

#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

constexpr auto kExplanations = std::to_array<Explanation>({
    {"overlap", "two slots share a byte",
     "Slots that are stacked by the compiler never overlap. One that is placed by hand, with "
     "`at`,\n"
     "can: its offset is right for the configurations that its author had in mind, and a slot "
     "above\n"
     "it grows in another. A write to either then destroys the other. Let the compiler place it.",
     R"(
input cookie_count: 0..2
frame {
  cookies:   u64[cookie_count]
-  saved_rbx: u64  at -16
+  saved_rbx: u64
}
)"},
    {"bounds", "an access lies outside its slot",
     "An index is negative or past the end of its array, or the code uses a slot that is absent "
     "in\n"
     "this configuration. The instruction would reach a neighbouring slot instead. A range "
     "includes\n"
     "both of its ends.",
     R"(
import "sysv"
caller { patch_site: true }

input n: 1..4
frame { cookies: u64[n] }
block main {
  prologue
-  for i in 0..n { mov cookies[i], 0 }
+  for i in 0..n - 1 { mov cookies[i], 0 }
  epilogue
}
)"},
    {"slot_alignment", "a slot is not aligned as it is declared",
     "A slot with `aligned N` must lie at a multiple of N in every configuration. A slot above it "
     "that\n"
     "comes and goes, or an array of odd length, moves it by 8. Put it above whatever varies.",
     R"(
input traced: bool
frame {
-  ip:     u64     if traced
  vector: u64[2]  aligned 16
+  ip:     u64     if traced
}
)"},
    {"bit_overlap", "two fields of a `bits` share a bit",
     "Setting one of the fields would change what a reader finds in the other. A range of bits\n"
     "includes both of its ends.",
     R"(
bits Meta {
-  count:     0..8
+  count:     0..7
  is_return: 8
}
)"},
    {"bit_overflow", "a value does not fit its field",
     "In some configuration, a value given to a field of a `bits` is negative or needs more bits "
     "than\n"
     "the field has, and would spill into the next. Widen the field, or refuse such cases with a\n"
     "`require`.",
     R"(
import "sysv"
caller { patch_site: true }

input cookie_count: 0..20
-bits Meta { cookie_index: 8..11 }
+bits Meta { cookie_index: 8..15 }
frame { meta: Meta }
block main {
  prologue
  mov meta, Meta(cookie_index: cookie_count)
  epilogue
}
)"},
    {"displacement", "an offset or a constant does not fit its instruction",
     "An x86-64 instruction reaches at most 2 GiB from its base register, and most take a constant "
     "of\n"
     "at most 32 bits. Move a larger constant through a register, or bound the input.",
     R"(
import "sysv"
caller { patch_site: true }

frame { func_meta: u64 }
block main {
  prologue
-  mov func_meta, 1 << 40
+  mov r11, 1 << 40
+  mov func_meta, r11
  epilogue
}
)"},
    {"jump_range", "a jump does not reach its label",
     "A jump marked `.short` reaches 127 bytes forward, and in some configuration the code that "
     "it\n"
     "skips is longer. Write `.near`, or leave out the suffix and let the compiler choose.",
     R"(
import "sysv"
caller { patch_site: true }

input patch_sites: 0..30
block main {
  prologue
  test rdi, rdi
-  je.short done
+  je done
  for i in 1..patch_sites { nop 5 }
done:
  epilogue
}
)"},
    {"code_size", "the code can be longer than `max_size`",
     "Some accepted case makes more code than `encoding` allows. Accept fewer cases, or name the "
     "error\n"
     "with which such a case is refused: `max_size: N else ERROR`.",
     R"(
import "sysv"
caller { patch_site: true }

input patch_sites: 0..30
-encoding { max_size: 128 }
+encoding { max_size: 128  else E2BIG }
block main {
  prologue
  for i in 1..patch_sites { nop 5 }
  epilogue
}
)"},
    {"unwritten", "a slot is read before it is written",
     "On some path, the code or a routine that it calls reads stack memory that nothing has "
     "written,\n"
     "and finds whatever an earlier call left there. Usually the write and the read are under\n"
     "different conditions.",
     R"(
import "sysv"
caller { patch_site: true }

input timed: bool
frame { started: u64 }
block main {
  prologue
-  if timed { mov started, 0 }
+  mov started, 0
  mov r11, started
  epilogue
}
)"},
    {"spoiled", "a register is read after a call has destroyed it",
     "A callee may change rax, rcx, rdx, rsi, rdi, r8 to r11 and every vector register. Keep a "
     "value\n"
     "that must outlive a call in a slot.",
     R"(
caller { has_body: false }

input hook: address
frame { first: u64; gap: pad to 16 }
block main {
  push rbp
  mov rbp, rsp
  sub rsp, frame_size
  mov first, 7
  call hook(first)
-  call hook(rdi)
+  call hook(first)
  leave
  ret
}
)"},
    {"arguments", "the function does not get its caller's arguments",
     "When the traced function starts, each argument must be in the register or stack word\n"
     "where its caller put it. A hook that ran in between may have changed any of those\n"
     "registers.",
     R"(
import "sysv"
require small: count(function.args) <= 2 and not function.variadic and fits(function.ret) and
  all(fits(a) for a in function.args) else EINVAL "only two small integers are passed on"
let fits(value) = value.size <= 8 and is_integer(value)

input hook:   address
input target: code(original)
frame { args: u64[count(function.words)]; gap: pad to 16 }
block main {
  prologue
  for w in function.words { mov args[w.index], w.register }
  call hook(&args)
+  restore_registers args, function.words
  call target
  epilogue
}
)"},
    {"result", "the caller does not get the function's result",
     "On return, the result registers must hold what the body returned, or the verdict of a\n"
     "hook that replaced it. The body must run once, or not at all after a verdict. A hook\n"
     "that runs after the body destroys the result unless it is saved.",
     R"(
import "sysv"
require small: count(function.args) <= 2 and not function.variadic and fits(function.ret) and
  all(fits(a) for a in function.args) else EINVAL "only two small integers are passed on"
let fits(value) = value.size <= 8 and is_integer(value)

input hook:   address
input target: code(original)
frame { ret: u64[count(function.result_words)]; gap: pad to 16 }
block main {
  prologue
  call target
  save_result ret
  call hook(&ret)
+  restore_result ret
  epilogue
}
)"},
    {"callee_saved", "a callee-saved register is not put back",
     "rbx, rbp and r12 to r15 must hold the caller's values when control leaves the\n"
     "trampoline; under another `convention`, all that it `keeps`.\n"
     "Save each one that the code uses, and restore it on every path.",
     R"(
import "sysv"
caller { patch_site: true }

frame { saved_rbx: u64 }
block main {
  prologue
  mov saved_rbx, rbx
  mov rbx, rdi
+  mov rbx, saved_rbx
  epilogue
}
)"},
    {"stack_pointer", "rsp or rbp is not where the code needs it",
     "At a return, rsp must point at a return address. A slot may be used only while rbp\n"
     "points at the frame and rsp lies below the slot, because an interrupt may overwrite\n"
     "anything under rsp. In a frame with an `entry` line, any register that points near the\n"
     "slot will do; where the compiler loses track of one, say `REGISTER holds &SLOT`.",
     R"(
import "sysv"
caller { patch_site: true }

frame { seen: u64 }
block main {
  prologue
  mov seen, rdi
-  pop rbp
+  leave
  ret
}
)"},
    {"stack_alignment", "rsp is not aligned at a call",
     "The System V ABI wants rsp to be a multiple of 16 at every call, or of `stack_alignment`\n"
     "if `caller` sets it. A slot that comes and goes moves it by 8. A `pad` makes up the\n"
     "difference in every configuration.",
     R"(
caller { has_body: false }

input hook:   address
input traced: bool
frame {
  context: u64[2]
  ip:      u64  if traced
+  gap:     pad to 16
}
block main {
  push rbp
  mov rbp, rsp
  sub rsp, frame_size
  call hook
  leave
  ret
}
)"},
    {"pairing", "a call gets no return",
     "Each call must be answered by one return, or the processor mispredicts later returns and\n"
     "a shadow stack faults. Dropping the patch site's return address breaks this; entering\n"
     "the trampoline by a jump does not. Code that reaches a trap or runs past its end fails\n"
     "this check too.",
     R"(
-caller { has_body: false; patch_site: true }
+caller { has_body: false }

block main {
-  add rsp, 8
  ret
}
)"},
    {"callee", "a routine's contract is broken",
     "A routine declared `code(NAME)` must find what `extern NAME` says it `holds`. What it\n"
     "`owes` must be called before the trampoline ends, and what it `gates` if and only if it\n"
     "returned something other than zero.",
     R"(
caller { has_body: false }

input lock:   code(locker)
input unlock: code(unlocker)
extern locker   { owes unlock }
extern unlocker {}

frame { gap: pad to 16 }
block main {
  push rbp
  mov rbp, rsp
  sub rsp, frame_size
  call lock
+  call unlock
  leave
  ret
}
)"},
    {"view", "a hook does not find what its view promises",
     "Hooks are compiled with fixed offsets from the pointer that they get. A new slot between\n"
     "two rows of the view moves one of them, and the hook then reads the wrong word. Put the\n"
     "new slot outside the words that the view covers.",
     R"(
caller { has_body: false }

input hook: code(observer)
extern observer { rdi holds ctx }
view ctx at args { count: [-1]  holds 2 }

frame {
  args:  u64[2]
-  depth: u64
  count: u64
+  depth: u64
  gap:   pad to 16
}
block main {
  push rbp
  mov rbp, rsp
  sub rsp, frame_size
  mov depth, 0
  mov count, 2
  call hook(&args)
  leave
  ret
}
)"},
    {"ownership", "a hook's private word is not its own",
     "A row with an `owner` must be zero when that owner first sees it, and afterwards the\n"
     "same word, as the owner left it. Clearing it again, or giving it to another owner, loses\n"
     "what the hook kept there.",
     R"(
caller { has_body: false }

input hook: code(session)
extern session { rdi holds ctx }
view ctx at cookie { cookie: [0]  owner 0 }

frame { cookie: u64; gap: pad to 16 }
block main {
  push rbp
  mov rbp, rsp
  sub rsp, frame_size
  mov cookie, 0
  call hook(&cookie)
-  mov cookie, 0
  call hook(&cookie)
  leave
  ret
}
)"},
    {"field_bounds", "an access to a view leaves its source",
     "A view at a struct turns each allowed access into one at the row's source. If the row is\n"
     "wider than the source, that access reaches the member that follows.",
     R"(
struct sample { flags: u32; secret: u32 }
view event at sample {
-  flags: u64  reads [8]  from flags
+  flags: u32  reads [4]  from flags
}
)"},
    {"pointer_access", "a pointer can be read in part, or written",
     "A verifier can follow a pointer only if it is loaded whole. Part of one is a plain\n"
     "number that gives away an address, and a hook that can write one can make it point\n"
     "anywhere.",
     R"(
struct chain  { length: u64 }
struct sample { calls: pointer(chain) }
view event at sample {
-  calls: pointer(chain)  reads [4, 8]  from calls
+  calls: pointer(chain)  reads [8]  from calls
}
)"},
    {"drift", "a view differs from the C struct of its name",
     "Hooks are compiled against a C header, and judged by the view. With `--types FILE`, each "
     "must\n"
     "have the other's members, at the same offsets and of the same sizes.",
     R"(
struct sample { period: u64; addr: u64 }
view event at sample {
  period: u64  reads [8]  from period
+  addr:   u64  reads [8]  from addr
}
)",
     R"(struct sample { unsigned long period, addr; } sample;
struct event { unsigned long period, addr; } event;
)"},
    {"trap", "an instruction may trap",
     "Some instructions trap on the wrong operands: an aligned move or a state save whose memory\n"
     "is not aligned, a division by zero, a restore from an area that no save filled, and a pop\n"
     "of an empty x87 stack. So do bytes that are no instruction.",
     R"(
caller { has_body: false }

block main {
  sub rsp, 24
-  movaps mem[rsp + 8], xmm0
+  movaps mem[rsp], xmm0
  add rsp, 24
  ret
}
)"},
    {"evaluation", "a term has no value",
     "In some accepted case a term overflows, divides by zero or indexes past a list, a count\n"
     "is negative, or an instruction cannot be encoded. No code can be generated for that\n"
     "case, so this cannot be waived. Change the term, or refuse the case with a `require`.",
     R"(
input n: 0..12
frame {
-  outgoing: u64[n - 6]
+  outgoing: u64[n - 6]  if n > 6
}
)"},
    {"unused_waiver", "a waiver names a check that never fires",
     "The fault that the waiver excused is gone, or its condition never holds where the fault\n"
     "occurs. Left in place, it would hide the next fault of that kind. Delete it; in a\n"
     "derived spec, write `remove waive NAME`.",
     R"(
bits Meta { count: 0..7; is_return: 8 }
-waive shared_bit: bit_overlap
-  "is_return borrows the top bit of count"
)"},
});

std::string Select(std::string_view examples, char kept, char dropped) {
  std::string spec;
  for (const std::string_view line : Split(Trim(examples), '\n')) {
    if (!line.starts_with(dropped))
      spec.append(line.substr(line.starts_with(kept) ? 1 : 0)) += '\n';
  }
  return spec;
}

}  // namespace

std::string Explanation::Failing() const { return Select(examples, '-', '+'); }
std::string Explanation::Corrected() const { return Select(examples, '+', '-'); }

const Explanation* FindExplanation(std::string_view check) {
  const auto* found = std::ranges::find(kExplanations, check, &Explanation::check);
  return found != kExplanations.end() ? found : nullptr;
}

}  // namespace trampc::cli
