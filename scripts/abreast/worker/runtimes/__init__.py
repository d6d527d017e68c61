"""One module for each runtime, named after it, whose RUNTIME is the adapter."""
