"""The suite formats. Each file defines `load(code, context, serve)`, and passes `serve` a Suite."""
