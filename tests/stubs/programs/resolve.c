/* Binds the functions of subjects.so at their first call, through a PLT of its own. */
#include <dlfcn.h>
#include <execinfo.h>

#include "subjects.h"

extern void* table[];
static void* module;
static void* caller_of_main;
static int resolved;

__asm__(
    ".set position, 0\n"
    ".irp name, weigh, add_all, subtract, widen, turn, turn_long\n"
    "\\name: jmp *1f(%rip); 2: push $position; push module_word(%rip); jmp stub_resolver\n"
    ".data; .if position == 0; table:; .endif; 1: .quad 2b; .text; .set position, position + 1\n"
    ".endr");
void* module_word = &module;

void* resolve(void** from, long position) {
  static const char* const names[] = {"weigh", "add_all", "subtract", "widen", "turn", "turn_long"};
  void* frames[8];
  const int depth = backtrace(frames, 8);
  int is_unwound = 0;
  for (int i = 0; i < depth; ++i) is_unwound |= frames[i] == caller_of_main;
  EXPECT(is_unwound);
  ++resolved;
  table[position] = dlsym(*from, names[position]);
  spoil();
  return table[position];
}

int main(void) {
  caller_of_main = __builtin_return_address(0);
  module = dlopen("./subjects.so", RTLD_NOW);
  call_each_subject();
  call_each_subject();
  EXPECT(resolved == kSubjects);
  puts("ok");
}
