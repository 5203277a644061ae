exports_files(["run"] + glob(["*.bzl"]))
