TRAMPC_1 {
  global:
    tramp_*;
  local:
    *;
};
