#include <stdio.h>
#include <trampc/hooks.h>
int hook(uint64_t* ctx) { return !printf("%s ", tramp_func_name(ctx)); }
