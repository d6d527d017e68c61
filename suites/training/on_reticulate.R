# Python's torch, driven from R. It draws its random numbers in the order of on_torch.py.

library(reticulate)
source("training_common.R")

if (!py_module_available("torch")) skip("needs the Python package torch")
torch <- import("torch")
nn <- torch$nn
loading <- torch$utils$data
itertools <- import("itertools")
python_data <- import_from_path("training_data", getwd()) # to write the very same JPEGs

# A dataset whose items come from an R function.
dataset <- function(item) PyClass("Dataset", list(`__getitem__` = function(self, i) item(i)))()

# Indices that go round the data, so that no call pays for starting an epoch.
endless <- function(count) itertools$cycle(as.list(seq_len(count) - 1L))

batches_of <- function(items, ...) {
  batches <- as_iterator(loading$DataLoader(items, ...))
  function() iter_next(batches)
}

digit_batches <- function(folder, batch, vectorized) {
  if (is.null(folder)) {
    images <- torch$randint(256L, tuple(DIGITS, 1L, 28L, 28L), dtype = torch$uint8)
    labels <- torch$randint(10L, tuple(DIGITS))
  } else {
    read <- function(...) torch$frombuffer(read_idx(folder, ...), dtype = torch$uint8)
    images <- read("train-images", header = 16)$reshape(-1L, 1L, 28L, 28L)
    labels <- read("train-labels", header = 8)$long()
  }
  digits <- dataset(function(index) {
    if (vectorized) index <- as.list(index) # or a batch of one would become a single index
    tuple(py_get_item(images, index)$float() / 255, py_get_item(labels, index))
  })
  indices <- endless(py_len(labels))
  if (vectorized) {
    lists <- loading$BatchSampler(indices, batch, drop_last = TRUE)
    return(batches_of(digits, batch_size = NULL, sampler = lists))
  }
  batches_of(digits, batch_size = batch, sampler = indices)
}

image_batches <- function(pictures, batch) {
  # Unconverted, so that the pixels are not copied to R and back.
  pillow <- import("PIL.Image", convert = FALSE)
  bytearray <- import_builtins(convert = FALSE)$bytearray
  decoded <- 0
  items <- dataset(function(index) {
    # Each picture leaves 3 MB to R's collector, which cannot see them: 6 GB in the largest batch.
    if (batch > 64 && (decoded <<- decoded + 1) %% 64 == 0) gc(full = FALSE)
    picture <- with(pillow$open(pictures$files[[index + 1]]) %as% opened, opened$convert("RGB"))
    pixels <- torch$frombuffer(bytearray(picture$tobytes()), dtype = torch$uint8)
    tensor <- pixels$reshape(1L, picture$height, picture$width, 3L)$permute(0L, 3L, 1L, 2L) / 255
    resized <- nn$functional$interpolate(tensor, tuple(224L, 224L), mode = "bilinear")
    tuple(py_get_item(resized, 0L), pictures$labels[[index + 1]])
  })
  batches_of(items, batch_size = batch, sampler = endless(length(pictures$files)))
}

bench_mm <- function(device, batch, form) {
  x <- torch$randn(batch, FEATURES, device = device)
  w <- torch$randn(FEATURES, HIDDEN, device = device)
  if (form == "function") function() torch$mm(x, w) else function() x$mm(w)
}

bench_linear <- function(device, batch) {
  x <- torch$randn(batch, FEATURES, device = device)
  layer <- nn$Linear(FEATURES, HIDDEN, device = device)
  function() layer(x)
}

bench_backward <- function(device, batch) {
  x <- torch$randn(batch, FEATURES, device = device)
  w <- torch$randn(FEATURES, HIDDEN, device = device, requires_grad = TRUE)
  function() {
    total <- torch$mm(x, w)$sum()
    total$backward()
    w$grad$zero_()
    total
  }
}

bench_optim <- function(device, batch) {
  x <- torch$randn(batch, FEATURES, device = device)
  w <- torch$randn(FEATURES, HIDDEN, device = device, requires_grad = TRUE)
  optimiser <- torch$optim$SGD(list(w), lr = RATE)
  function() {
    total <- torch$mm(x, w)$sum()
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
  if (!py_module_available("PIL")) skip("needs the Python package pillow")
  write_images <- function(folder) python_data$write_images(import("pathlib")$Path(folder))
  images_case(device, data, batch, write_images, image_batches)
}

bench_mnist <- function(device, data, batch, vectorized) {
  next_batch <- digit_batches(data[["mnist"]], batch, vectorized)
  network <- nn$Sequential(
    nn$Conv2d(1L, 32L, 3L), nn$ReLU(), nn$Conv2d(32L, 64L, 3L), nn$ReLU(),
    nn$MaxPool2d(2L), nn$Dropout(0.25), nn$Flatten(),
    nn$Linear(9216L, 128L), nn$ReLU(), nn$Dropout(0.5), nn$Linear(128L, 10L)
  )$to(device)
  optimiser <- torch$optim$SGD(network$parameters(), lr = RATE)
  function() {
    parts <- on_device(next_batch(), device)
    optimiser$zero_grad()
    loss <- nn$functional$cross_entropy(network(parts[[1]]), parts[[2]])
    loss$backward()
    optimiser$step()
    loss
  }
}
