exports_files(["run"] + glob(["*.bzl"]))

config_setting(
    name = "strict",
    define_values = {"trampc_warnings": "errors"},
    visibility = ["//:__subpackages__"],
)
