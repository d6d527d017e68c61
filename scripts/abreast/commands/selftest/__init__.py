"""`abreast selftest`: what this machine can detect, found by planting known slowdowns."""
