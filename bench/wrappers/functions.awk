# Writes `count` prototypes of 1 to 8 mixed parameters to stem.txt, and to stem.c the wrappers that
# give hooks the same ctx and keep errno.
BEGIN {
  split("long,int,double,char *,float,unsigned", types, ",")
  print "#include <errno.h>\n#include <stdint.h>\n#include <string.h>" > (stem ".c")
  print "int on_enter(uint64_t *), on_return(uint64_t *);" > (stem ".c")
  for (f = 0; f < count; ++f) {
    n = 1 + f % 8
    result = types[1 + f % 5]
    parameters = names = stores = ""
    for (i = 0; i < n; ++i) {
      parameters = parameters (i ? ", " : "") types[1 + int(f / (i + 1) + i) % 6] " a" i
      names = names (i ? ", a" : "a") i
      stores = stores sprintf("memcpy(ctx + %d, &a%d, sizeof a%d); ", i, i, i)
    }
    printf "%s f%d(%s)\n", result, f, parameters > (stem ".txt")
    printf "%s __real_f%d(%s);\n%s __wrap_f%d(%s) {\n", result, f, parameters, result, f, parameters > (stem ".c")
    printf "  uint64_t frame[%d], *ctx = frame + 3; %s\n", n + 4, stores > (stem ".c")
    printf "  ctx[-1] = %d; ctx[-2] = (uint64_t)__real_f%d; ctx[-3] = 0;\n", n, f > (stem ".c")
    print "  int saved = errno; on_enter(ctx); errno = saved;" > (stem ".c")
    printf "  %s r = __real_f%d(%s); memcpy(ctx + %d, &r, sizeof r);\n", result, f, names, n > (stem ".c")
    print "  saved = errno; on_return(ctx); errno = saved; return r;\n}" > (stem ".c")
  }
}
