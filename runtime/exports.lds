TRAMPC_1 {
  global:
    tramp_*;
    __gmon_start__;
    __jit_debug_descriptor;
    __jit_debug_register_code;
  local:
    *;
};
