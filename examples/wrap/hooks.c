#include <stdio.h>
#include <trampc/hooks.h>

#include "geometry.h"
#include "traced.h"

int on_scale(uint64_t* ctx) {
  if (tramp_session_is_return(ctx)) {
    printf("scale returns x = %g\n", tramp_scale_result(ctx).x);
  } else {
    printf("scale x = %g by %g\n", tramp_scale_arg_p(ctx).x, tramp_scale_arg_by(ctx));
  }
  return 0;
}
