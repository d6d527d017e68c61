# Starts a worker, apart from the global environment: a suite lives there, and may use any name.
local(envir = new.env(parent = baseenv()), {
  own <- grep("^--file=", commandArgs(), value = TRUE)[[1]]
  # R's front end writes a space in this argument as ~+~.
  FOLDER <- dirname(normalizePath(gsub("~+~", " ", sub("^--file=", "", own), fixed = TRUE)))
  WORKER <- environment()
  options(warn = 1) # or warnings would wait for an exit that never comes
  if (!l10n_info()[["UTF-8"]]) suppressWarnings(Sys.setlocale("LC_CTYPE", "C.UTF-8"))

  # R adds the user's library even under --vanilla. The file marks a folder of Abreast's cache.
  if (file.exists(file.path(R.home(), "..", "..", ".abreast-complete"))) {
    .libPaths(strsplit(Sys.getenv("R_LIBS"), ":", fixed = TRUE)[[1]])
  }

  for (name in c("json", "loading", "memory", "neighbours", "outputs", "ring", "timing", "serve")) {
    sys.source(file.path(FOLDER, paste0(name, ".R")), WORKER)
  }
  descriptors <- file.path("/dev/fd", commandArgs(trailingOnly = TRUE))
  serve(descriptors[[1]], descriptors[[2]])
})
