exports_files(["run"])
