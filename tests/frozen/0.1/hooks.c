#include <stdio.h>
#include <trampc/hooks.h>

char license[] SEC("license") = "any";

SEC("perfhook:record_start") void start(void* ctx) { puts("start"); }
SEC("perfhook:record_end") void end(void* ctx) { puts("end"); }
SEC("fentry/tw*") int TRAMP_PROG(before, long n) {
  return printf("%s(%ld)\n", tramp_func_name(ctx), n);
}
SEC("fmod_ret/twice") long replace(uint64_t* ctx) { return tramp_arg(ctx, 0) == 0 ? -1 : 0; }
SEC("fexit/twice") int TRAMP_PROG(after, long n, long result) { return printf("= %ld\n", result); }
SEC("?fsession/absent") int never(uint64_t* ctx) { return puts("never"); }
