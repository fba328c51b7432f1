"""One small module for each survey tool. `analysis.readers.registry` lists them."""
