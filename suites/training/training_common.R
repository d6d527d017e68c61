# What the two R implementations share.

FEATURES <- 784L
HIDDEN <- 512L
RATE <- 0.01
DIGITS <- 8192L

# The bytes of one of MNIST's files, gzipped or not, after its header.
read_idx <- function(folder, name, header) {
  files <- list.files(folder, paste0("^", name, ".*ubyte"), full.names = TRUE, recursive = TRUE)
  if (!length(files)) stop(folder, " holds no MNIST file ", name, "-idx*-ubyte")
  file <- gzfile(sort(files, method = "radix")[[1]], "rb")
  on.exit(close(file))
  sizes <- readBin(file, "integer", header / 4, endian = "big")[-1]
  readBin(file, "raw", prod(sizes))
}

# The JPEGs of a folder of classes, and their labels from 0.
list_pictures <- function(folder) {
  classes <- list.dirs(folder, recursive = FALSE)
  files <- list.files(classes, "[.]jpe?g$", full.names = TRUE, ignore.case = TRUE)
  if (!length(files)) stop(folder, " holds no <class>/<name>.jpg")
  files <- files[order(dirname(files), basename(files), method = "radix")]
  list(files = files, labels = match(dirname(files), unique(dirname(files))) - 1L)
}

# The `images` case, over the user's folder or one that `write_images` fills.
images_case <- function(device, data, batch, write_images, image_batches) {
  scratch <- tempfile()
  folder <- data[["images"]]
  if (is.null(folder)) {
    dir.create(folder <- scratch)
    write_images(folder)
  }
  next_batch <- image_batches(list_pictures(folder), batch)
  list(
    call = function() on_device(next_batch(), device),
    after = function() unlink(scratch, recursive = TRUE)
  )
}

on_device <- function(parts, device) lapply(parts, function(part) part$to(device = device))
