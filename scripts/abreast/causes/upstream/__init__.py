"""What `abreast reproduce` writes for the maintainers of a guilty package."""
