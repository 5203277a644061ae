exports_files(["Trampc.cmake"])
