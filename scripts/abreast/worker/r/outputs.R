# Sums up what a call returns. The formula is that of ../outputs.py, so that the two compare.

MOST_VALUES <- 10000 # of one array, evenly spread
MOST_PARTS <- 32
MOST_DEPTH <- 4

# `foreign_parts` gives the parts of an object of the runtime's, and NULL for any other.
summarise <- function(output, foreign_parts) {
  tryCatch(
    utils::head(parts_of(output, foreign_parts, 0), MOST_PARTS),
    error = function(error) { # an odd output is no fault of the benchmark's
      message("The output will not be compared: ", conditionMessage(error))
      list()
    }
  )
}

parts_of <- function(output, foreign_parts, depth) {
  if (!is.null(parts <- foreign_parts(output))) return(parts)
  if (is_numbers(output)) return(list(numbers_part(output)))
  if (is.raw(output)) return(list(part(length(output), crc32(output), 0)))
  if (is.character(output) && length(output) == 1) {
    text <- valid_text(output)
    return(list(part(nchar(text), crc32(charToRaw(text)), 0)))
  }
  if (!(is.list(output) || is.character(output)) || depth >= MOST_DEPTH) return(list())
  items <- as.list(unclass(output))
  if (!is.null(names(items))) items <- items[order(names(items), method = "radix")]
  if (length(items) > MOST_PARTS && all(lengths(items) == 1, vapply(items, is_numbers, NA))) {
    return(list(numbers_part(unlist(items))))
  }
  nested <- lapply(unname(utils::head(items, MOST_PARTS)), parts_of, foreign_parts, depth + 1)
  Reduce(c, nested, list())
}

is_numbers <- function(value) typeof(value) %in% c("logical", "integer", "double", "complex")

# R has no scalars, so a vector of one number stands for one.
numbers_part <- function(values) {
  values <- unclass(values)
  shape <- if (is.array(values)) dim(values) else if (length(values) != 1) length(values)
  if (is.array(values)) values <- aperm(values) # into row-major order
  exact <- is.logical(values) || is.integer(values)
  part(shape, values[places(length(values))], if (exact) 0 else .Machine$double.eps)
}

# Those of an array's values that count.
places <- function(size) {
  stride <- if (size > MOST_VALUES) bitwOr(size %/% MOST_VALUES + 1, 1) else 1
  seq.int(1, by = stride, length.out = ceiling(size / stride))
}

part <- function(shape, values, epsilon) {
  values <- if (length(values)) as.vector(Re(values) + Im(values)) else 0
  average <- sum(values) / length(values)
  weighted <- sum((values - average) * sin((seq_along(values) - 1)^2))
  # Python's max passes over a NaN, unless it comes first.
  largest <- if (is.na(values[[1]])) NaN else max(abs(values), na.rm = TRUE)
  list(
    shape = as.list(unname(shape)),
    numbers = list(average, largest, weighted / sqrt(length(values))),
    tolerance = if (epsilon > 0) sqrt(epsilon) else 1e-12
  )
}

# Base R has it only as the start of the last eight bytes of a gzip file.
crc32 <- function(bytes) {
  file <- tempfile()
  on.exit(unlink(file))
  packed <- gzfile(file, "wb", compression = 0)
  writeBin(as.vector(bytes), packed)
  close(packed)
  trailer <- utils::tail(readBin(file, "raw", file.size(file)), 8)
  sum(as.integer(trailer[1:4]) * 256^(0:3))
}
