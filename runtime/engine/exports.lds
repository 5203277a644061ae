{
  global:
    trampc_start_engine;
  local:
    *;
};
