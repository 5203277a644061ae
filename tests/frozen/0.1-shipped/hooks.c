#include <stdio.h>
#include <string.h>
#include <trampc/runtime.h>

SEC("fexit.raw/price") int raw(uint64_t* ctx) {
  double by;
  memcpy(&by, &ctx[6], sizeof by);
  return printf("%d %lu %s %g %lu %d ", tramp_is_raw(ctx), tramp_arg_count(ctx), (char*)ctx[0], by,
                ctx[TRAMP_RAW_ARGUMENTS], tramp_is_tail_call(tramp_raw_stack(ctx)));
}

SEC("fentry.got/printf") int imported(uint64_t* ctx) { return fputs("got ", stdout); }

static int chosen(uint64_t* ctx) { return printf("%s ", (char*)ctx[tramp_attach_cookie(ctx)]); }

static void choose(const struct tramp_function* function, struct tramp_choice* choice) {
  if (function->argument_count != 2 || function->arguments[1].type_class != TRAMP_TYPE_FLOAT)
    return;
  choice->hook = chosen;
  choice->cookie = function->arguments[0].ctx_index;
}

SEC("perfhook:record_start") void start(struct tramp_record* record) {
  struct tramp_request request = {.flags = TRAMP_RAW | TRAMP_CHOOSE | TRAMP_WITH_TYPES,
                                  .function = record->argument,
                                  .choose = choose};
  struct tramp_link* link;
  tramp_attach(&request, 1, &link);
}
