# The R package torch. Labels count from 0, as in on_torch.py, so that the outputs compare.

library(torch)
source("training_common.R")

JPEGS <- 8L

# Indices that go round the data, so that no call pays for starting an epoch.
endless <- sampler(
  "endless",
  initialize = function(count) self$count <- count,
  .iter = function() self$.iter_batch(1L),
  .iter_batch = function(batch_size) {
    count <- self$count
    first <- 0L
    function() {
      indices <- (first + seq_len(batch_size) - 1L) %% count + 1L
      first <<- (first + batch_size) %% count
      indices
    }
  },
  .length = function() Inf
)

batches_of <- function(items, batch, ...) {
  loader <- dataloader(items, batch_size = batch, sampler = endless(length(items)), ...)
  batches <- dataloader_make_iter(loader)
  function() dataloader_next(batches)
}

digits <- dataset(
  "digits",
  initialize = function(images, labels) {
    self$images <- images
    self$labels <- labels
  },
  .getitem = function(index) {
    list(self$images[index, , , ]$to(dtype = torch_float32()) / 255, self$labels[index])
  },
  .length = function() self$labels$size(1)
)

# A dataloader asks for whole batches if the dataset has this method.
vectorized_digits <- dataset(
  "vectorized_digits",
  inherit = digits,
  .getbatch = function(index) {
    images <- self$images[index, , , , drop = FALSE]
    list(images$to(dtype = torch_float32()) / 255, self$labels[index, drop = FALSE])
  }
)

digit_batches <- function(folder, batch, vectorized) {
  if (is.null(folder)) {
    images <- torch_randint(0, 256, c(DIGITS, 1, 28, 28), dtype = torch_uint8())
    labels <- torch_randint(0, 10, DIGITS, dtype = torch_int64())
  } else {
    read <- function(...) torch_tensor(as.integer(read_idx(folder, ...)), dtype = torch_int64())
    images <- read("train-images", header = 16)$to(dtype = torch_uint8())$reshape(c(-1, 1, 28, 28))
    labels <- read("train-labels", header = 8)
  }
  batches_of((if (vectorized) vectorized_digits else digits)(images, labels), batch)
}

# Two classes of smooth random pictures: like those of training_data.py, but not to the last bit.
write_images <- function(folder) {
  for (number in seq_len(JPEGS) - 1L) {
    coarse <- torch_randint(0, 256, c(1, 36, 48, 3), dtype = torch_float32()) / 255
    picture <- nnf_interpolate(coarse$permute(c(1, 4, 2, 3)), size = c(375, 500), mode = "bicubic")
    pixels <- as_array(picture$squeeze(1)$permute(c(2, 3, 1))$clamp(0, 1)$contiguous())
    class <- file.path(folder, c("cats", "dogs")[[number %% 2 + 1]])
    dir.create(class, showWarnings = FALSE)
    jpeg::writeJPEG(pixels, file.path(class, paste0(number, ".jpg")), quality = 0.85)
  }
}

jpegs <- dataset(
  "jpegs",
  initialize = function(pictures) self$pictures <- pictures,
  .getitem = function(index) {
    pixels <- jpeg::readJPEG(self$pictures$files[[index]]) # from 0 to 1
    if (is.matrix(pixels)) pixels <- array(pixels, c(dim(pixels), 3)) # a grey picture
    tensor <- torch_tensor(pixels, dtype = torch_float32())$permute(c(3, 1, 2))$unsqueeze(1)
    resized <- nnf_interpolate(tensor, size = c(224, 224), mode = "bilinear")
    list(resized$squeeze(1), self$pictures$labels[[index]])
  },
  .length = function() length(self$pictures$files)
)

bench_mm <- function(device, batch, form) {
  x <- torch_randn(batch, FEATURES, device = device)
  w <- torch_randn(FEATURES, HIDDEN, device = device)
  if (form == "function") function() torch_mm(x, w) else function() x$mm(w)
}

bench_linear <- function(device, batch) {
  x <- torch_randn(batch, FEATURES, device = device)
  layer <- nn_linear(FEATURES, HIDDEN)
  layer$to(device = device)
  function() layer(x)
}

bench_backward <- function(device, batch) {
  x <- torch_randn(batch, FEATURES, device = device)
  w <- torch_randn(FEATURES, HIDDEN, device = device, requires_grad = TRUE)
  function() {
    total <- torch_mm(x, w)$sum()
    total$backward()
    w$grad$zero_()
    total
  }
}

bench_optim <- function(device, batch) {
  x <- torch_randn(batch, FEATURES, device = device)
  w <- torch_randn(FEATURES, HIDDEN, device = device, requires_grad = TRUE)
  optimiser <- optim_sgd(list(w), lr = RATE)
  function() {
    total <- torch_mm(x, w)$sum()
    total$backward()
    optimiser$step()
    optimiser$zero_grad()
    total
  }
}

bench_dataloader <- function(device, data, batch, vectorized) {
  next_batch <- digit_batches(data[["mnist"]], batch, vectorized)
  function() on_device(next_batch(), device)
}

bench_images <- function(device, data, batch) {
  if (!requireNamespace("jpeg", quietly = TRUE)) skip("needs the R package jpeg")
  image_batches <- function(pictures, batch) batches_of(jpegs(pictures), batch)
  case <- images_case(device, data, batch, write_images, image_batches)
  if (is.null(data[["images"]])) { # its JPEGs are not Python's, so they are not to be compared
    load_batch <- case$call
    case$call <- function() {
      load_batch()
      NULL
    }
  }
  case
}

bench_mnist <- function(device, data, batch, vectorized) {
  next_batch <- digit_batches(data[["mnist"]], batch, vectorized)
  network <- nn_sequential(
    nn_conv2d(1, 32, 3), nn_relu(), nn_conv2d(32, 64, 3), nn_relu(),
    nn_max_pool2d(2), nn_dropout(0.25), nn_flatten(),
    nn_linear(9216, 128), nn_relu(), nn_dropout(0.5), nn_linear(128, 10)
  )
  network$to(device = device)
  optimiser <- optim_sgd(network$parameters, lr = RATE)
  function() {
    parts <- on_device(next_batch(), device)
    optimiser$zero_grad()
    loss <- nnf_cross_entropy(network(parts[[1]]), parts[[2]] + 1L) # its classes count from 1
    loss$backward()
    optimiser$step()
    NULL # its random numbers are not Python's, so its loss is not to be compared
  }
}
