/* Prints the calls of every function that a glob matches, as a tree. */
#include <stdio.h>
#include <trampc/hooks.h>

static __thread int depth;

SEC("fsession/parse_*")
int trace(uint64_t* ctx) {
  /* The cookie restores the depth, which calls that were left by longjmp would otherwise spoil. */
  uint64_t* own_depth = tramp_session_cookie(ctx);
  if (tramp_session_is_return(ctx)) {
    depth = (int)*own_depth;
    fprintf(stderr, "%*s} = %d\n", 2 * depth, "", (int)tramp_ret(ctx));
  } else {
    fprintf(stderr, "%*s%s {\n", 2 * depth, "", tramp_func_name(ctx));
    *own_depth = depth++;
  }
  return 0;
}
