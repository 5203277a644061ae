/* A JIT with two emitters. It runs a hooked closure, and then asks for what cannot be had. */
#include <stdio.h>
#include <sys/mman.h>

#include "bind.h"
#include "hooked.h"

static unsigned char page[8192] __attribute__((aligned(4096)));
static long twenty = 20;
static long* context = &twenty;

static double add(const long* first, double second) { return (double)*first + second; }

static int hook(uint64_t* ctx) { return !printf("hook sees %ld\n", *(long*)ctx[0]); }

static void explain(const struct jit_inputs* in) {
  struct jit_result result;
  char reason[99];
  const enum jit_status status = jit_emit(in, NULL, 0, &result);
  jit_describe(&result, reason, sizeof reason);
  printf("%s: %s\n", status == JIT_BAD_INPUT ? "bad" : jit_error(status), reason);
}

int main(void) {
  static const int sse[] = {JIT_SSE};
  static const int bind_sse[] = {BIND_SSE};
  struct jit_argument arguments[] = {{.size = 8}, {.size = 8, .classes = {sse, 1}}};
  struct jit_hook hooks[] = {{.kind = JIT_FEXIT, .handler = (uintptr_t)hook}};
  struct jit_inputs in = {.function = {.args = {arguments, 2}, .ret = arguments[1]},
                          .hooks = {hooks, 1},
                          .original = (uintptr_t)add,
                          .keep_errno = {true, false},
                          .origin = (uintptr_t)page};
  const struct bind_argument real = {.size = 8, .classes = {bind_sse, 1}};
  const struct bind_inputs bound = {.function = {.args = {&real, 1}, .ret = real},
                                    .target = (uintptr_t)page,
                                    .context = (uintptr_t)&context,
                                    .origin = (uintptr_t)page + 4096};
  struct jit_result result;
  struct bind_result closure;
  if (jit_emit(&in, page, 4096, &result) != JIT_OK ||
      bind_emit(&bound, page + 4096, 4096, &closure) != BIND_OK ||
      mprotect(page, sizeof page, PROT_READ | PROT_EXEC) != 0)
    return 1;
  printf("result %g\n", ((double (*)(double))(page + 4096 + closure.entry))(22.5));

  struct jit_frame frame;
  unsigned char small[16];
  if (jit_lay_out(&in, &frame, &result) == JIT_OK && jit_offset_of_cookies(&in) == JIT_ABSENT)
    printf("args at %d, %d bytes, no cookies\n", (int)jit_offset_of_args(&in),
           (int)frame.args.size);
  if (jit_emit(&in, small, sizeof small, &result) == JIT_TOO_SMALL && result.size > sizeof small)
    puts("too small");
  arguments[0].size = 2400;
  explain(&in);
  hooks[0].kind = JIT_SSE;
  explain(&in);
  in.hooks.items = NULL;
  explain(&in);
  return 0;
}
