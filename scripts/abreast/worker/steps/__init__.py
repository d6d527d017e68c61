"""Times a script by its steps. `script.py` runs in the worker, and the rest in the script."""
