# The JSON of the protocol, which base R lacks. Requests come from Python's json.dumps.

from_json <- function(text) {
  pattern <- r"-("(?:[^"\\]++|\\.)*+"|[][{}]|[^][{}",:\s]+)-" # commas and colons say nothing more
  tokens <- regmatches(text, gregexpr(pattern, text, perl = TRUE))[[1]]
  place <- 0
  value <- function() {
    token <- tokens[[place <<- place + 1]]
    if (!token %in% c("[", "{")) return(json_scalar(token))
    items <- list()
    while (!tokens[[place + 1]] %in% c("]", "}")) {
      key <- if (token == "{") value() else length(items) + 1
      items[key] <- list(value())
    }
    place <<- place + 1
    if (token == "[") as_vector_if_alike(items) else items
  }
  value()
}

json_scalar <- function(token) {
  if (startsWith(token, '"')) return(json_unescape(substr(token, 2, nchar(token) - 1)))
  switch(token, true = TRUE, false = FALSE, null = NULL, {
    number <- as.numeric(token)
    whole <- grepl("^-?[0-9]+$", token) && abs(number) <= .Machine$integer.max
    if (whole) as.integer(number) else number
  })
}

# R's parser knows every escape that json.dumps writes.
json_unescape <- function(text) {
  if (grepl("\\", text, fixed = TRUE)) str2lang(paste0('"', text, '"')) else text
}

as_vector_if_alike <- function(items) {
  modes <- unique(vapply(items, mode, ""))
  alike <- length(modes) == 1 && modes != "list" && all(lengths(items) == 1)
  if (alike) unlist(items) else items
}

# A list is an object if it has names, and an array otherwise. All else is one value.
to_json <- function(value) {
  if (is.null(value)) return("null")
  if (is.list(value)) {
    items <- vapply(value, to_json, "")
    if (is.null(names(value))) return(paste0("[", paste(items, collapse = ","), "]"))
    return(paste0("{", paste0('"', names(value), '":', items, collapse = ","), "}"))
  }
  if (is.character(value)) return(json_string(value))
  if (is.logical(value)) return(tolower(value))
  if (is.finite(value)) return(sprintf("%.17g", value))
  if (is.na(value)) '"nan"' else if (value > 0) '"inf"' else '"-inf"'
}

json_string <- function(text) {
  codes <- utf8ToInt(valid_text(text))
  characters <- intToUtf8(codes, multiple = TRUE)
  special <- codes < 32 | characters %in% c('"', "\\")
  characters[special] <- sprintf("\\u%04x", codes[special])
  paste0('"', paste(characters, collapse = ""), '"')
}

valid_text <- function(text) iconv(enc2utf8(text), "UTF-8", "UTF-8", sub = "byte")
