"""The results folder, its formats and their migrations."""
