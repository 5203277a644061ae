exports_files(glob(["*.tramp"]))
