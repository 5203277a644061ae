#include <stdio.h>
#include <trampc/hooks.h>

struct pair {
  double x;
  long y;
};

long mix(struct pair p) { return (long)p.x + p.y; }
long traced(struct pair p);

int on_mix(uint64_t* ctx) {
  if (!tramp_session_is_return(ctx)) return *tramp_session_cookie(ctx) = tramp_arg(ctx, 1);
  return printf("%d words, cookie %d, attached with %d, result %d\n", (int)tramp_arg_count(ctx),
                (int)*tramp_session_cookie(ctx), (int)tramp_attach_cookie(ctx),
                (int)tramp_ret(ctx));
}

int main(void) { return traced((struct pair){3.5, 4}) != 7; }
