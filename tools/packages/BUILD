exports_files(glob(["*.txt"]))
